#pragma once

#include "core/array/shape.h"

namespace dicer {

// One step of a stored chunk's encoding.
struct Filter {
    enum Kind {
        crc32c,
        fletcher32,
        gzip,
        zlib,
        zstd,
        blosc,
        bzip2,
        lzf,
        lz4_sized,  // a little-endian size, and one block
        lz4_blocks, // big-endian sizes, and any number of blocks
        shuffle,
        bitshuffle,
        bitshuffle_lz4,
        bitshuffle_zstd,
        delta, // of integers
        packed_bits,
    };

    // NOLINTNEXTLINE(google-explicit-constructor): most filters are no more than their kind
    Filter(Kind given, int64_t element_bytes = 1, int64_t block_elements = 0)
        : kind(given), width(element_bytes), block(block_elements) {}

    Kind kind;
    int64_t width;        // of the elements that are shuffled or differenced
    int64_t block;        // elements that are treated on their own; 0 for the filter's default
    int64_t distance = 1; // between the elements that `delta` subtracts
    bool big_endian = false;

    bool is_checksum() const { return kind == crc32c || kind == fletcher32; }
};

} // namespace dicer
