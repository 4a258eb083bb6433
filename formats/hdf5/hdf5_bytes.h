#pragma once

#include "core/dataset/byte_ledger.h"
#include "formats/hdf5/h5.h"

#include <map>

namespace dicer::hdf5 {

// Lists what the file holds before the library's part and after it.
void check_outer_bytes(const H5Id& file, Inventory& inventory);

// The plain files that compared datasets keep their values in.
class ExternalStorage {
public:
    void add(const H5Id& dataset);
    // Lists what else those hold.
    void check(Inventory& inventory) const;

private:
    std::map<Path, std::vector<ByteRange>> used_;
};

} // namespace dicer::hdf5
