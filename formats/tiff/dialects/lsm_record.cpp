#include "formats/tiff/dialects/lsm_record.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

namespace dicer::tiff {
namespace {

constexpr uint16_t lsm_tag = 34412;
constexpr size_t colours_field = 108;
constexpr size_t time_stamps_field = 132;

// With zeros for the fields that an older, shorter one lacks.
std::string lsm_record_bytes(const PageTags& first) {
    constexpr int64_t longest = 512;
    const int64_t start = first.offset_of(lsm_tag);
    std::string bytes =
        first.bytes_at({start, std::min<int64_t>({first.number_at<uint32_t>(start + 4), longest,
                                                  first.file().size() - start})});
    bytes.resize(longest);
    return bytes;
}

void read_lsm_channels(LsmRecord& record, const PageTags& first, int64_t start) {
    constexpr size_t head_bytes = 24;
    const std::string block = first.bytes_at({start, first.number_at<uint32_t>(start)});
    if (start == 0 || block.size() < head_bytes) {
        return;
    }
    const HeaderFields fields{block};
    const auto wanted = [&](size_t count_field) {
        return static_cast<size_t>(
            std::min<int64_t>(record.channels, fields.number<uint32_t>(count_field)));
    };
    for (size_t at = fields.number<uint32_t>(12);
         record.colours.size() < wanted(4) && at + 4 <= block.size(); at += 4) {
        record.colours.push_back(fmt::format("{:02X}{:02X}{:02X}", fields.number<uint8_t>(at),
                                             fields.number<uint8_t>(at + 1),
                                             fields.number<uint8_t>(at + 2)));
    }
    for (size_t at = fields.number<uint32_t>(16);
         record.names.size() < wanted(8) && at + 4 <= block.size();) {
        const size_t size = fields.number<uint32_t>(at);
        record.names.push_back(fields.text(at + 4, size));
        at += 4 + size;
    }
}

// The interval is 0 where the scans follow each other at once.
double mean_lsm_interval(const PageTags& first, int64_t start, int64_t times) {
    if (start == 0 || times < 2 || first.number_at<uint32_t>(start + 4) != times) {
        return 0;
    }
    return (first.number_at<double>(start + 8 * times) - first.number_at<double>(start + 8)) /
           static_cast<double>(times - 1);
}

// Entries of a code, a type and a size, which nest until the first one is closed.
int64_t scan_information_bytes(const PageTags& first, int64_t start) {
    constexpr uint32_t closing = 0xffffffff;
    constexpr size_t head_bytes = 12;
    const std::string bytes = first.bytes_at({start, std::min(MiB, first.file().size() - start)});
    const HeaderFields fields{bytes};
    int64_t depth = 0;
    for (size_t at = 0; at + head_bytes <= bytes.size();) {
        if (fields.number<uint32_t>(at) == closing) {
            --depth;
        } else if (fields.number<uint32_t>(at + 4) == 0) {
            ++depth;
        }
        at += head_bytes + fields.number<uint32_t>(at + 8);
        if (depth <= 0) {
            return static_cast<int64_t>(at);
        }
    }
    return 0;
}

// How a block tells its size: by a number at its start, in bytes or in items, or in another way.
enum class LsmSize { first_word, second_word, after_word, items, per_channel, nested, untold };

struct LsmPointer {
    size_t field = 0;
    std::string_view key;
    LsmSize size = LsmSize::first_word;
    int64_t item_bytes = 0;
};

constexpr auto lsm_pointers = std::to_array<LsmPointer>({
    {96, "vector overlay", LsmSize::second_word},
    {100, "input table"},
    {104, "output table"},
    {colours_field, "channel colours"},
    {120, "channel types", LsmSize::per_channel, 4},
    {124, "scan information", LsmSize::nested},
    {128, "KS data"},
    {time_stamps_field, "time stamps"},
    {136, "events"},
    {140, "regions", LsmSize::second_word},
    {144, "bleach regions", LsmSize::second_word},
    {184, "mean overlay", LsmSize::second_word},
    {188, "isoline overlay", LsmSize::second_word},
    {192, "profile overlay", LsmSize::second_word},
    {196, "line overlay", LsmSize::second_word},
    {204, "wavelengths", LsmSize::items, 16},
    {208, "channel factors", LsmSize::after_word},
    {220, "unmixing"},
    {224, "acquisition parameters", LsmSize::after_word},
    {228, "characteristics", LsmSize::after_word},
    {232, "palette", LsmSize::after_word},
    {260, "field 260", LsmSize::untold},
    {336, "tile positions", LsmSize::items, 24},
    {340, "field 340", LsmSize::untold},
    {376, "positions", LsmSize::items, 24},
    {380, "field 380", LsmSize::untold},
});

int64_t lsm_block_bytes(const PageTags& first, const LsmPointer& pointer, int64_t start,
                        int64_t channels) {
    const int64_t word = first.number_at<uint32_t>(start);
    switch (pointer.size) {
    case LsmSize::first_word:
        return word;
    case LsmSize::second_word:
        return first.number_at<uint32_t>(start + 4);
    case LsmSize::after_word:
        return 4 + word;
    case LsmSize::items:
        return 4 + word * pointer.item_bytes;
    case LsmSize::per_channel:
        return channels * pointer.item_bytes;
    case LsmSize::nested:
        return scan_information_bytes(first, start);
    case LsmSize::untold:
        break;
    }
    return 0;
}

} // namespace

bool has_lsm_record(const PageTags& first) {
    constexpr std::array<uint32_t, 2> marks{0x0300494c, 0x0400494c};
    return first.has(lsm_tag) && first.header().word == 4 && !first.header().big_endian &&
           std::ranges::count(marks, first.number_at<uint32_t>(first.offset_of(lsm_tag))) > 0;
}

LsmRecord read_lsm_record(const PageTags& first) {
    const std::string bytes = lsm_record_bytes(first);
    const HeaderFields fields{bytes};
    const auto extent = [&](size_t at) { return std::max(1, fields.number<int32_t>(at)); };
    LsmRecord record{.width = extent(8),
                     .height = extent(12),
                     .depth = extent(16),
                     .channels = extent(20),
                     .times = extent(24),
                     .positions = extent(264),
                     .tiles = extent(268),
                     .thumbnail_width = extent(32),
                     .thumbnail_height = extent(36),
                     .x_meters = fields.number<double>(40),
                     .y_meters = fields.number<double>(48),
                     .z_meters = fields.number<double>(56),
                     .seconds = fields.number<double>(112),
                     .scan_type = fields.number<uint16_t>(88)};
    if (record.seconds == 0) {
        record.seconds =
            mean_lsm_interval(first, fields.number<uint32_t>(time_stamps_field), record.times);
    }
    read_lsm_channels(record, first, fields.number<uint32_t>(colours_field));
    return record;
}

// No block reaches into the next, and a small one that tells no size ends there.
PrivateBlocks lsm_blocks(const PageTags& first, int64_t /*page_count*/) {
    constexpr int64_t most_untold_bytes = 4 * KiB;
    const std::string bytes = lsm_record_bytes(first);
    const HeaderFields fields{bytes};
    std::set<int64_t> starts;
    for (const LsmPointer& pointer : lsm_pointers) {
        starts.insert(fields.number<uint32_t>(pointer.field));
    }
    for (const PageTags& page : {first, first.at(first.directory().next)}) {
        starts.insert({page.directory().extent.offset, page.number(TIFFTAG_STRIPOFFSETS)});
    }
    PrivateBlocks found{.owner = "the LSM"};
    for (const LsmPointer& pointer : lsm_pointers) {
        const int64_t start = fields.number<uint32_t>(pointer.field);
        if (start == 0 || start >= first.file().size()) {
            continue;
        }
        const auto next = starts.upper_bound(start);
        const int64_t room = (next == starts.end() ? first.file().size() : *next) - start;
        int64_t size = lsm_block_bytes(first, pointer, start, fields.number<uint32_t>(20));
        if (pointer.size == LsmSize::untold && next != starts.end() && room <= most_untold_bytes) {
            size = room;
        }
        size = std::min({size, room, first.file().size() - start});
        if (size > 0) {
            found.blocks.push_back({.key = std::string(pointer.key), .range = {start, size}});
        }
    }
    return found;
}

} // namespace dicer::tiff
