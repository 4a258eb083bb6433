// Micro-Manager's stacks. Their OME-XML speaks for them, and their index where that is missing.
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/indexed_planes.h"

#include <algorithm>
#include <array>
#include <map>

namespace dicer::tiff {
namespace {

// After the TIFF header come pairs of a mark and an offset, and then the summary.
constexpr int64_t index_pointer_at = 12;
constexpr int64_t stack_summary_at = 32;
constexpr int64_t index_entry_bytes = 20;

// Its entries. There cannot be more of them than pages, whatever its count says.
ByteRange index_map(const PageTags& first, int64_t page_count) {
    constexpr int64_t index_mark = 3453623;
    const int64_t start = first.number_at<uint32_t>(index_pointer_at);
    if (first.number_at<uint32_t>(start) != index_mark) {
        return {};
    }
    const int64_t count = std::min<int64_t>(first.number_at<uint32_t>(start + 4), page_count);
    return {start + 8, index_entry_bytes * count};
}

PrivateBlocks micro_manager_blocks(const PageTags& first, int64_t page_count) {
    struct TextBlock {
        const char* key;
        int64_t pointer_at;
        int64_t mark;
    };
    constexpr std::array texts{TextBlock{"display settings", 20, 347834724},
                               TextBlock{"comments", 28, 84720485}};
    PrivateBlocks found{.owner = "Micro-Manager",
                        .blocks = {{.range = {8, stack_summary_at}},
                                   {"summary", summary_range(first, stack_summary_at)}}};
    if (const ByteRange index = index_map(first, page_count); index.offset != 0) {
        found.blocks.push_back({.range = {index.offset - 8, 8 + index.size}});
    }
    for (const TextBlock& block : texts) {
        const int64_t start = first.number_at<uint32_t>(block.pointer_at);
        const ByteRange text{start + 8, first.number_at<uint32_t>(start + 4)};
        if (first.number_at<uint32_t>(start) == block.mark && holds_text(first, text)) {
            found.blocks.push_back({.range = {start, 8}});
            found.blocks.push_back({block.key, text});
        }
    }
    return found;
}

// Each entry is a channel, a slice, a frame, a position and a directory.
std::vector<IndexedPlane> indexed_by_map(const PageTags& first,
                                         const std::vector<TiffPage>& pages) {
    std::map<uint64_t, const TiffPage*> by_directory;
    for (const TiffPage& page : pages) {
        by_directory.emplace(page.directory, &page);
    }
    const std::string bytes = first.bytes_at(index_map(first, std::ssize(pages)));
    std::vector<IndexedPlane> planes;
    for (size_t at = 0; at < bytes.size(); at += index_entry_bytes) {
        const auto field = [&](size_t n) -> int64_t {
            return HeaderFields{bytes, first.header().big_endian}.number<uint32_t>(at + 4 * n);
        };
        if (const auto page = by_directory.find(field(4)); page != by_directory.end()) {
            planes.push_back(
                {.index = {field(3), field(2), field(1), field(0)}, .page = *page->second});
        }
    }
    std::ranges::sort(planes, {}, [](const IndexedPlane& plane) { return plane.page.directory; });
    return planes;
}

bool arrange_micro_manager(TiffStack& stack, const PageTags& first,
                           const std::vector<TiffPage>& /*pages*/) {
    std::vector<IndexedPlane> planes = indexed_by_map(first, stack.pages);
    if (planes.size() != stack.pages.size()) {
        return ignore_header(stack, "Micro-Manager's index");
    }
    const Json summary = settings_json(first.bytes_at(summary_range(first, stack_summary_at)));
    Plan plan{{{.name = "p", .is_loose = true}}, {{.name = "t"}}, {{.name = "z"}}, {{.name = "c"}}};
    // A file may hold only some of the positions, or go on where another one was full.
    constexpr std::array planned_keys{"", "Frames", "Slices", "Channels"};
    for (size_t d = 0; d < plan.size(); ++d) {
        const auto along = [d](const IndexedPlane& plane) { return plane.index[d]; };
        const int64_t least = along(std::ranges::min(planes, {}, along));
        const Json& planned = member(summary, planned_keys.at(d));
        plan[d].extent = along(std::ranges::max(planes, {}, along)) - least + 1;
        if (least == 0 && planned.is_number_integer()) {
            plan[d].extent = std::max(plan[d].extent, planned.get<int64_t>());
        }
        for (IndexedPlane& plane : planes) {
            plane.index[d] -= least;
        }
    }
    stack_indexed_planes(stack, plan, planes, summary);
    return true;
}

bool is_micro_manager(const PageTags& first) {
    constexpr int64_t index_pointer_mark = 54773648;
    return first.number_at<uint32_t>(8) == index_pointer_mark &&
           summary_range(first, stack_summary_at).offset != 0;
}

} // namespace

Dialect micro_manager_dialect() {
    return {.name = "micro-manager",
            .recognises = is_micro_manager,
            .arrange = arrange_micro_manager,
            .blocks = micro_manager_blocks};
}

} // namespace dicer::tiff
