// libtiff stops decoding once its buffer is full. So it never comes to the checksum of a stream
// that damage has made longer.
#pragma once

#include "core/system/file.h"

#include <optional>

namespace dicer::tiff {

struct StoredStrile {
    StoredObject object;
    uint16_t compression = 0;
    bool has_reversed_bits = false;
    int64_t most_bytes = 0; // decoded, with any padding
    // Where libtiff decodes all of it in one call: the size that it expects.
    std::optional<int64_t> whole_bytes;
};

// Decodes a deflate, zstd or LZMA stream to its end, in little memory, and returns its decoded
// size. It is damage if the stream's own checks fail. Empty if there was nothing to check.
std::optional<int64_t> check_strile(const StoredStrile& strile);

bool is_deflate(uint16_t compression);

} // namespace dicer::tiff
