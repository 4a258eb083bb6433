#pragma once

#include "core/dataset/byte_ledger.h"
#include "core/dataset/description.h"
#include "core/dataset/storage.h"
#include "formats/nrrd/data_decoding.h"
#include "formats/nrrd/nrrd_header.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace dicer::nrrd {

// Where one data file has its elements.
struct DataPart {
    std::string path;
    ByteRange stored; // the elements, or their encoded form
    // How many decoded bytes are no elements: those that are skipped, and any that follow.
    int64_t other_bytes = 0;
};

struct FoundData {
    std::vector<DataPart> parts;
    int64_t bytes = 0; // of whole elements, from the first on
    // Those bytes, if they are encoded: decoded into a temporary file.
    std::shared_ptr<const File> copy;
};

struct NrrdVolume {
    Description description;
    std::string header_path;
    int64_t header_bytes = 0;
    bool is_detached = false;
    bool big_endian = false;
    Encoding encoding = Encoding::raw;
    Shape block; // what one data file holds, where all are whole
    // Encoded data is decoded at the first call.
    std::function<const FoundData&()> data;
};

NrrdVolume read_nrrd_volume(const Path& path, bool lenient, const Path& spill_folder);
// The part of the array that data file `number` holds. It may reach past an array that is cut
// short.
Box box_of_part(const NrrdVolume& volume, int64_t number);
void take_nrrd_inventory(const NrrdVolume& volume, Inventory& inventory);

} // namespace dicer::nrrd
