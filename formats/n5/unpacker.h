#pragma once

#include "core/codec/decode.h"
#include "formats/n5/n5_array.h"

#include <memory>

namespace dicer::n5 {

// Each compression's library, for the converter and for `verify`. For one thread.
class Unpacker {
public:
    // Fills `out` exactly. `packing` is not raw.
    void unpack(Packing packing, ConstBytes in, Bytes out);

private:
    size_t unpacked_size(Packing packing, ConstBytes in, Bytes out);
    size_t gunzip_members(ConstBytes in, Bytes out);

    Decompressor libraries_;
    std::shared_ptr<void> inflater_;
};

// What it holds beside its input and output.
int64_t unpacker_bytes(Packing packing, int64_t block_bytes);

} // namespace dicer::n5
