#pragma once

#include "core/array/shape.h"

#include <string_view>

namespace dicer {

enum class Compression { none, zstd, gzip, blosc_zstd, blosc_lz4 };
enum class Shuffle { none, byte, bit };

// How chunks are written.
struct Codec {
    Compression compression = Compression::none;
    int level = 0;
    Shuffle shuffle = Shuffle::none; // only within Blosc
    bool crc32c = false;

    bool is_blosc() const {
        return compression == Compression::blosc_zstd || compression == Compression::blosc_lz4;
    }
};

// Blosc's limit, less its header, rounded down; dicer applies it to every codec and every source.
inline constexpr int64_t max_chunk_bytes = 2047 * MiB;

// `name` is NAME[:LEVEL]. An empty `shuffle` means by byte where the codec can shuffle.
Codec parse_codec(std::string_view name, std::string_view shuffle);
std::string codec_name(const Codec& codec);

std::uint32_t crc32c(ConstBytes bytes);

} // namespace dicer
