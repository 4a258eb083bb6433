// LSM and NDPI bend TIFF's rules: their offsets pass 32 bits, and some tags are wrong. libtiff is
// shown a sound BigTIFF directory in place of theirs, as if it lay past the end of the file.
#pragma once

#include "formats/tiff/page_tags.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dicer::tiff {

// The restart intervals of a page's one JPEG strip, each of which decodes alone.
struct JpegIntervals {
    std::string header; // with the size of one interval
    int64_t count = 0;
    // Where the file lists their starts within the strip, in two halves; 0 if that one is absent.
    int64_t low_words = 0;
    int64_t high_words = 0;
};

struct MendedDirectory {
    uint64_t original = 0;
    int64_t offset = 0;
    std::string bytes;
    std::vector<ByteRange> striles;
    std::optional<JpegIntervals> intervals;
};

using TagNumbers = std::map<uint16_t, Shape>;

// The tags that say how the page's pixels are stored, but not where.
TagNumbers storage_numbers(const PageTags& page);

// For a little-endian file.
MendedDirectory mend_directory(const PageTags& page, TagNumbers numbers,
                               std::vector<ByteRange> striles);

} // namespace dicer::tiff
