// Standard Blosc 1 frames, written without c-blosc, which makes a new zstd context for every small
// block.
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

// What every frame begins with.
struct BloscHeader {
    static constexpr size_t bytes = 16;
    static constexpr size_t chunk_bytes_at = 4;
    static constexpr size_t block_bytes_at = 8;
    static constexpr size_t frame_bytes_at = 12;

    static constexpr unsigned byte_shuffled = 0x01;
    static constexpr unsigned stored_raw = 0x02;
    static constexpr unsigned bit_shuffled = 0x04;
    static constexpr unsigned not_split = 0x10;
    static constexpr unsigned lz4_format = 1U << 5U;
    static constexpr unsigned zlib_format = 3U << 5U;
    static constexpr unsigned zstd_format = 4U << 5U;

    void write(Bytes out) const;

    unsigned flags = 0;
    size_t typesize = 0;
    size_t chunk_bytes = 0;
    size_t block_bytes = 0;
    size_t frame_bytes = 0;
};

// How a chunk is cut: into blocks, which are shuffled, and those into splits, which are compressed.
struct BloscFrame {
    struct Split {
        size_t offset;
        size_t bytes;
    };

    BloscFrame(const Codec& codec, int64_t element_bytes, size_t chunk_bytes,
               size_t most_block_bytes);

    // The bytes of a frame beside its splits' data.
    size_t overhead() const;

    // `put` writes a split into `room` and returns its size: less than its own if compressed, its
    // own if raw, and 0 if it does not fit. Returns the frame's size, or 0 if it saves nothing.
    size_t write(const std::function<size_t(size_t split, Bytes room)>& put, Bytes out) const;

    // The chunk as it is. `out` has room for it and 16 bytes more.
    size_t write_raw(ConstBytes chunk, Bytes out) const;

    size_t size;
    size_t typesize;
    size_t block_bytes;
    unsigned flags;
    std::vector<Split> splits;
};

// Writes one split as `BloscFrame::write` wants it: compressed if that is shorter, and else raw.
size_t put_blosc_split(const Compress& compress, ConstBytes plain, const zstd::Distances& distances,
                       Bytes room);

// Makes a block of a whole chunk, and a split of each byte plane, which is both faster and smaller
// than c-blosc's choice. For one thread.
class BloscWriter {
public:
    BloscWriter(const Codec& codec, int64_t element_bytes);

    // `out` has room for `in` and 16 bytes more.
    size_t write(ConstBytes in, const zstd::Distances& distances, Bytes out);
    // The same for a chunk of one block, whose bytes are shuffled already.
    size_t write_planes(ConstBytes planes, const zstd::Distances& distances, Bytes out);

private:
    ConstBytes shuffled(ConstBytes block, size_t typesize);

    Codec codec_;
    int64_t element_bytes_;
    Compress compress_;
    Buffer byte_planes_;
    Buffer bit_planes_;
};

} // namespace dicer
