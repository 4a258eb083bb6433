// Directories as they lie in the file. libtiff drops repeated tags, mends odd ones, has another
// signature for each tag that it knows, and does not say where anything is.
#pragma once

#include "core/dataset/byte_ledger.h"

namespace dicer::tiff {

inline constexpr uint16_t ndpi_tag = 65420;
// Where the restart intervals of an NDPI page's strip start.
inline constexpr uint16_t ndpi_starts_tag = 65426;
inline constexpr uint16_t ndpi_high_starts_tag = 65432;

// How a file writes its numbers.
struct TiffHeader {
    bool big_endian = false;
    int64_t word = 4; // 8 in a BigTIFF
    int64_t first_directory = 0;
};

TiffHeader read_tiff_header(const File& file);

struct RawTag {
    uint16_t code = 0;
    uint16_t type = 0;
    ByteRange value; // within the directory if it is short; empty if it is of no known type, or is
                     // cut off
    bool is_readable = false;
    bool lists_intervals = false; // of NDPI
    uint32_t high_word = 0;       // of NDPI's one number within the directory
};

struct RawDirectory {
    ByteRange extent;
    std::vector<RawTag> tags;
    int64_t next = 0;

    const RawTag* find(uint16_t code) const;
};

// Empty if it does not lie within the file.
std::optional<RawDirectory> read_raw_directory(const File& file, const TiffHeader& header,
                                               int64_t offset);

// The values of a tag of whole numbers; none if it is absent or of another type.
Shape tag_numbers(const File& file, const TiffHeader& header, const RawTag* tag);
// Text, a list of numbers, or bytes in hex.
Json tag_json(const File& file, const TiffHeader& header, const RawTag& tag);

} // namespace dicer::tiff
