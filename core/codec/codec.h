#pragma once

#include "core/array/shape.h"

#include <optional>
#include <string_view>

namespace dicer {

// zlib is gzip in another frame, and goes by that name.
enum class Compression { none, zstd, gzip, blosc_zstd, blosc_lz4, zlib };
enum class Shuffle { none, byte, bit };
enum class Checksum { none, crc32c, fletcher32 };

// How chunks are written.
struct Codec {
    Compression compression = Compression::none;
    int level = 0;
    Shuffle shuffle = Shuffle::none; // by bit only within Blosc
    Checksum checksum = Checksum::none;
    // If not 0, integers in rows this long are stored as differences from an earlier one.
    int64_t delta_row = 0;
    int64_t delta_distance = 1;
    bool packs_bits = false; // eight bools to a byte, the first in the top bit

    bool is_blosc() const {
        return compression == Compression::blosc_zstd || compression == Compression::blosc_lz4;
    }
    bool shuffles_whole_chunk() const { return shuffle == Shuffle::byte && !is_blosc(); }
    // Whether the bytes change before they are compressed, Blosc's own steps aside.
    bool has_prefilter() const { return shuffles_whole_chunk() || delta_row > 0 || packs_bits; }
};

// Blosc's limit, less its header, rounded down; dicer applies it to every codec and every source.
inline constexpr int64_t max_chunk_bytes = 2047 * MiB;

// NAME[:LEVEL], with no shuffle yet.
Codec parse_codec(std::string_view text);
Shuffle parse_shuffle(std::string_view name);
// Unless one is given, the shuffle is by byte within Blosc, and for any other compression if the
// format `has_shuffle` of its own.
Codec with_shuffle(Codec codec, std::optional<Shuffle> given, bool has_shuffle = false);
std::string codec_name(const Codec& codec);

} // namespace dicer
