#include "formats/tiff/acquisition_blocks.h"

#include "core/array/text.h"
#include "core/dataset/header_fields.h"

#include <array>

namespace dicer::tiff {
namespace {

// Zero if it lies outside the file.
int64_t number_at(const File& file, const TiffHeader& header, int64_t offset) {
    return offset + 4 > file.size()
               ? 0
               : HeaderFields{bytes_in(file, {offset, 4}), header.big_endian}.number<uint32_t>(0);
}

// A length that has gone wrong must not hide pixels.
bool is_text(const File& file, ByteRange range) {
    return range.size <= max_metadata_bytes && range.end() <= file.size() &&
           is_utf8(bytes_in(file, range));
}

// Pairs of a mark and an offset, then a mark, a length and the summary. Each block has a mark and a
// count of its own.
std::vector<ByteRange> micro_manager_blocks(const File& file, const TiffHeader& header) {
    constexpr int64_t index_pointer_mark = 54773648;
    constexpr int64_t summary_mark = 2355492;
    constexpr int64_t index_mark = 3453623;
    constexpr int64_t index_entry_bytes = 20;
    constexpr std::array<int64_t, 2> text_marks{347834724, 84720485}; // display settings, comments
    const auto number = [&](int64_t offset) { return number_at(file, header, offset); };
    if (number(8) != index_pointer_mark || number(32) != summary_mark ||
        !is_text(file, {40, number(36)})) {
        return {};
    }
    std::vector<ByteRange> blocks{{8, 32 + number(36)}};
    if (const int64_t index = number(12); number(index) == index_mark) {
        blocks.push_back({index, 8 + index_entry_bytes * number(index + 4)});
    }
    for (size_t n = 0; n < text_marks.size(); ++n) {
        const int64_t start = number(20 + 8 * static_cast<int64_t>(n));
        if (number(start) == text_marks.at(n) && is_text(file, {start + 8, number(start + 4)})) {
            blocks.push_back({start, 8 + number(start + 4)});
        }
    }
    return blocks;
}

// A mark, a version and the lengths of two texts, which follow.
std::vector<ByteRange> scan_image_blocks(const File& file, const TiffHeader& header) {
    constexpr int64_t mark = 117637889;
    const int64_t text_bytes = number_at(file, header, 24) + number_at(file, header, 28);
    if (number_at(file, header, 16) != mark || !is_text(file, {32, text_bytes})) {
        return {};
    }
    return {{16, 16 + text_bytes}};
}

} // namespace

void subtract_acquisition_blocks(const File& file, const TiffHeader& header, ByteLedger& ledger,
                                 Inventory& inventory) {
    const bool is_big = header.word == 8;
    const auto blocks =
        is_big ? scan_image_blocks(file, header) : micro_manager_blocks(file, header);
    for (const ByteRange& block : blocks) {
        ledger.subtract(block);
    }
    if (!blocks.empty()) {
        inventory.add_note(fmt::format("{}'s settings in {}",
                                       is_big ? "ScanImage" : "Micro-Manager", file.name()));
    }
}

} // namespace dicer::tiff
