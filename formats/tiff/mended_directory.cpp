#include "formats/tiff/mended_directory.h"

#include <array>
#include <tiffio.h>

namespace dicer::tiff {

TagNumbers storage_numbers(const PageTags& page) {
    constexpr std::array<uint16_t, 13> codes{
        TIFFTAG_SUBFILETYPE,  TIFFTAG_IMAGEWIDTH,  TIFFTAG_IMAGELENGTH,     TIFFTAG_BITSPERSAMPLE,
        TIFFTAG_COMPRESSION,  TIFFTAG_PHOTOMETRIC, TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP,
        TIFFTAG_PLANARCONFIG, TIFFTAG_PREDICTOR,   TIFFTAG_TILEWIDTH,       TIFFTAG_TILELENGTH,
        TIFFTAG_SAMPLEFORMAT};
    TagNumbers numbers;
    for (const uint16_t code : codes) {
        if (const Shape values = page.numbers(code); !values.empty()) {
            numbers[code] = {values[0]};
        }
    }
    if (const Shape factors = page.numbers(TIFFTAG_YCBCRSUBSAMPLING); factors.size() == 2) {
        numbers[TIFFTAG_YCBCRSUBSAMPLING] = factors;
    }
    return numbers;
}

MendedDirectory mend_directory(const PageTags& page, TagNumbers numbers,
                               std::vector<ByteRange> striles) {
    constexpr int64_t word = 8;
    constexpr int64_t entry_bytes = 20;
    const bool is_tiled = numbers.contains(TIFFTAG_TILEWIDTH);
    for (const ByteRange& strile : striles) {
        numbers[is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS].push_back(strile.offset);
        numbers[is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS].push_back(strile.size);
    }
    const RawTag* tables = page.directory().find(TIFFTAG_JPEGTABLES);
    if (tables != nullptr && tables->value.size > word) {
        numbers[TIFFTAG_JPEGTABLES] = {};
    }
    MendedDirectory mended{.original = static_cast<uint64_t>(page.directory().extent.offset),
                           .offset = round_up(page.file().size() + 1, word),
                           .striles = std::move(striles)};
    const int64_t lists_start = mended.offset + 2 * word + entry_bytes * std::ssize(numbers);
    std::string lists;
    append_numbers(mended.bytes, uint64_t{numbers.size()});
    for (const auto& [code, values] : numbers) {
        if (code == TIFFTAG_JPEGTABLES) {
            append_numbers(mended.bytes, code, uint16_t{TIFF_UNDEFINED}, tables->value.size,
                           tables->value.offset);
            continue;
        }
        const bool is_list = values.size() != 1;
        append_numbers(mended.bytes, code, uint16_t{TIFF_LONG8}, uint64_t{values.size()},
                       is_list ? lists_start + std::ssize(lists) : values[0]);
        for (size_t n = 0; is_list && n < values.size(); ++n) {
            append_numbers(lists, values[n]);
        }
    }
    append_numbers(mended.bytes, uint64_t{0}); // no page follows
    mended.bytes += lists;
    return mended;
}

} // namespace dicer::tiff
