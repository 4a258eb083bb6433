#include "formats/tiff/edit_leftovers.h"

#include "core/dataset/header_fields.h"

#include <algorithm>
#include <tiffio.h>

namespace dicer::tiff {
namespace {

// How far into unclaimed bytes a directory is looked for; its values may come before it.
constexpr int64_t most_searched_bytes = MiB;

bool is_superseded(const File& file, const TiffHeader& header, const RawDirectory& directory,
                   const ByteLedger& ledger) {
    const auto pixels = listed_striles(file, header, directory);
    return std::ranges::all_of(directory.tags, &RawTag::is_readable) &&
           directory.find(TIFFTAG_IMAGEWIDTH) != nullptr && !pixels.empty() &&
           std::ranges::all_of(pixels,
                               [&](ByteRange range) { return ledger.is_subtracted(range); });
}

// A page's tags ascend, from one of these.
bool may_start_directory(const HeaderFields& bytes, size_t at, const TiffHeader& header) {
    const size_t first_tag = at + (header.word == 8 ? 8 : 2);
    if (first_tag + 2 > bytes.bytes.size()) {
        return false;
    }
    const auto code = bytes.number<uint16_t>(first_tag);
    return code >= TIFFTAG_SUBFILETYPE && code <= TIFFTAG_IMAGEWIDTH;
}

void subtract_directories(const File& file, const TiffHeader& header, ByteRange gap,
                          ByteLedger& ledger, Inventory& inventory) {
    // The gap has lost the zeros that a big-endian count starts with.
    const int64_t start = std::max<int64_t>(0, gap.offset - header.word);
    const std::string bytes =
        bytes_in(file, {start, std::min(gap.end() - start, most_searched_bytes)});
    for (size_t at = 0; at < bytes.size(); ++at) {
        if (!may_start_directory({bytes, header.big_endian}, at, header)) {
            continue;
        }
        const auto directory = read_raw_directory(file, header, start + static_cast<int64_t>(at));
        if (directory && directory->extent.end() <= gap.end() + 3 * header.word &&
            is_superseded(file, header, *directory, ledger)) {
            inventory.add_note("a superseded directory: " + range_text(file, directory->extent));
            ledger.subtract(directory->extent);
            for (const RawTag& tag : directory->tags) {
                ledger.subtract(tag.value);
            }
        }
    }
}

// Pixels can be printable too, so it must also read like a description, or be the end of one.
bool is_old_text(std::string_view text, bool follows_text) {
    const auto is_control = [](unsigned char c) {
        return c < ' ' && c != '\n' && c != '\r' && c != '\t';
    };
    if (std::ranges::any_of(text, is_control) || !is_utf8(text)) {
        return false;
    }
    const auto words = std::ranges::count(text, ' ') + std::ranges::count(text, '\n') + 1;
    const auto letters = std::ranges::count_if(text, [](char c) { return c >= 'a' && c <= 'z'; });
    const bool is_markup = (text.starts_with('<') && trimmed(text).ends_with('>')) ||
                           (text.starts_with("{\"") && trimmed(text).ends_with('}')) ||
                           text.starts_with("ImageJ=");
    const bool is_prose = 2 * letters > std::ssize(text) && 20 * words > std::ssize(text);
    return is_markup || is_prose ||
           (follows_text && (std::ssize(text) < 256 || trimmed(text).ends_with('>')));
}

} // namespace

std::vector<ByteRange> listed_striles(const File& file, const TiffHeader& header,
                                      const RawDirectory& directory) {
    const bool is_tiled = directory.find(TIFFTAG_TILEOFFSETS) != nullptr;
    const Shape offsets = tag_numbers(
        file, header, directory.find(is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS));
    const Shape sizes = tag_numbers(
        file, header, directory.find(is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS));
    std::vector<ByteRange> ranges;
    for (size_t n = 0; n < std::min(offsets.size(), sizes.size()); ++n) {
        ranges.push_back({offsets[n], sizes[n]});
    }
    return ranges;
}

void subtract_repeated_values(const File& file, const RawDirectory& directory, ByteLedger& ledger) {
    constexpr int64_t most_bytes = 64 * KiB;
    int64_t cursor = directory.extent.end();
    for (const RawTag& tag : directory.tags) {
        const ByteRange place{cursor + cursor % 2, tag.value.size};
        const bool is_shared = tag.value.end() <= directory.extent.offset;
        if (tag.value.offset >= cursor && tag.value.offset <= place.offset) {
            cursor = tag.value.end();
        } else if (is_shared && place.size > 0 && place.size <= most_bytes &&
                   place.end() <= file.size() &&
                   bytes_in(file, place) == bytes_in(file, tag.value)) {
            ledger.subtract(place);
            cursor = place.end();
        }
    }
}

void subtract_edit_leftovers(const File& file, const TiffHeader& header,
                             const std::set<int64_t>& text_ends, ByteLedger& ledger,
                             Inventory& inventory) {
    for (const ByteRange& gap : ledger.remainder()) {
        subtract_directories(file, header, gap, ledger, inventory);
    }
    for (const ByteRange& gap : ledger.remainder()) {
        const bool pads_to_a_word = gap.size == 1 && gap.offset % 2 == 1 &&
                                    ledger.is_subtracted({gap.offset - 1, 1}) &&
                                    ledger.is_subtracted({gap.end(), 1});
        if (pads_to_a_word) {
            ledger.subtract(gap);
        } else if (gap.size <= max_metadata_bytes / 4 &&
                   is_old_text(bytes_in(file, gap), text_ends.contains(gap.offset))) {
            inventory.add_note("a superseded text: " + range_text(file, gap));
            ledger.subtract(gap);
        }
    }
}

} // namespace dicer::tiff
