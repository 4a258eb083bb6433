#pragma once

#include "core/codec/compressor.h"
#include "core/system/buffer.h"

namespace dicer {

// Readers hold three blocks at a time, so larger chunks are cut.
inline constexpr int64_t max_blosc_block = 4 * MiB;

// Blosc's header has one byte for it.
constexpr int64_t blosc_typesize(int64_t element_bytes) {
    return element_bytes <= 255 ? element_bytes : 1;
}

// Writes standard Blosc 1 frames without c-blosc, which makes a new zstd context for every small
// block. Here a block is a whole chunk and each byte plane is its own split, which is both faster
// and smaller. For one thread.
class BloscWriter {
public:
    BloscWriter(const Codec& codec, int64_t element_bytes);

    // `out` has room for `in` and 16 bytes more.
    size_t write(ConstBytes in, Bytes out);

private:
    ConstBytes shuffled(ConstBytes block);
    size_t write_blocks(ConstBytes in, size_t block_bytes, bool split, Bytes out);

    Codec codec_;
    size_t typesize_;
    Compress compress_;
    Buffer byte_planes_;
    Buffer bit_planes_;
};

} // namespace dicer
