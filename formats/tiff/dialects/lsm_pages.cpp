// An LSM's directories say neither truly where a strip starts, past 4 GiB, nor where it ends.
#include "core/dataset/unread_formats.h"
#include "formats/tiff/dialects/lsm_record.h"
#include "formats/tiff/edit_leftovers.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace dicer::tiff {
namespace {

struct LsmPage {
    int64_t directory = 0;
    bool is_thumbnail = false;
    std::vector<ByteRange> strips;

    bool is_written() const { return !strips.empty() && strips[0].offset != 0; }
};

// The pages list each position's times, but each time's positions were written together.
std::vector<size_t> order_of_writing(const std::vector<LsmPage>& pages, const LsmRecord& record) {
    std::vector<size_t> order(pages.size());
    std::iota(order.begin(), order.end(), 0);
    const size_t per_plane = pages.size() > 1 && pages[1].is_thumbnail ? 2 : 1;
    const bool thumbnails_lead = per_plane == 2 && pages[0].is_written() && pages[1].is_written() &&
                                 pages[1].strips[0].offset < pages[0].strips[0].offset;
    const auto turn = [&](size_t n) {
        const auto plane = static_cast<int64_t>(n / per_plane);
        return std::array<int64_t, 3>{plane / record.depth % record.times, plane,
                                      pages[n].is_thumbnail == thumbnails_lead ? 0 : 1};
    };
    std::ranges::stable_sort(order, {}, turn);
    return order;
}

void unwrap_offsets(std::vector<LsmPage>& pages, const LsmRecord& record) {
    constexpr int64_t wrap = int64_t{1} << 32;
    int64_t last = 0;
    for (const size_t n : order_of_writing(pages, record)) {
        if (!pages[n].is_written()) {
            continue;
        }
        for (ByteRange& strip : pages[n].strips) {
            strip.offset += last / wrap * wrap;
            strip.offset += strip.offset < last ? wrap : 0;
            last = strip.offset;
        }
    }
}

int64_t lsm_bits(const PageTags& tags) {
    Shape bits = tags.numbers(TIFFTAG_BITSPERSAMPLE);
    const auto is_depth = [](int64_t value) { return value == 8 || value == 16 || value == 32; };
    bits.resize(std::min<int64_t>(std::ssize(bits), tags.number(TIFFTAG_SAMPLESPERPIXEL, 1)));
    if (bits.empty() || !std::ranges::all_of(bits, is_depth)) {
        damaged("{}: the page at byte {} has no valid BitsPerSample", tags.file().name(),
                tags.directory().extent.offset);
    }
    if (std::ranges::count(bits, bits[0]) != std::ssize(bits)) {
        refuse_with_bioformats(tags.file().name(), "an LSM file whose channels differ in type");
    }
    return bits[0];
}

// A compressed strip's count is its size after decoding, so it ends where the next thing starts.
void find_strip_ends(std::vector<ByteRange>& strips, const Shape& starts) {
    for (ByteRange& strip : strips) {
        const auto next = std::ranges::upper_bound(starts, strip.offset);
        if (next != starts.end()) {
            strip.size = std::min(*next - strip.offset, 2 * strip.size + 16);
        }
    }
}

TiffPage read_lsm_page(const PageTags& tags, std::vector<ByteRange> strips, const Shape& starts) {
    constexpr int64_t float_bits = 32;
    TagNumbers numbers = storage_numbers(tags);
    numbers[TIFFTAG_BITSPERSAMPLE] = {lsm_bits(tags)};
    numbers[TIFFTAG_PHOTOMETRIC] = {PHOTOMETRIC_MINISBLACK}; // its own is a hint for display
    if (numbers[TIFFTAG_BITSPERSAMPLE][0] == float_bits) {
        numbers.try_emplace(TIFFTAG_SAMPLEFORMAT, Shape{SAMPLEFORMAT_IEEEFP});
    }
    if (tags.number(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE) {
        numbers.erase(TIFFTAG_PREDICTOR);
    } else {
        find_strip_ends(strips, starts);
    }
    TiffPage page =
        describe_mended_page(tags.path(), mend_directory(tags, numbers, std::move(strips)));
    page.has_scanlines = false; // that would take the directory as it is
    return page;
}

} // namespace

PageList list_lsm_pages(const PageTags& first) {
    const int64_t file_size = first.file().size();
    std::vector<LsmPage> listed;
    Shape starts{file_size};
    PageList list;
    list.fault = for_each_page(first, [&](const PageTags& tags) {
        listed.push_back({.directory = tags.directory().extent.offset,
                          .is_thumbnail = tags.number(TIFFTAG_SUBFILETYPE) % 2 == 1,
                          .strips = listed_striles(tags.file(), tags.header(), tags.directory())});
        starts.push_back(listed.back().directory);
        for (const RawTag& tag : tags.directory().tags) {
            if (tag.value.size > tags.header().word) {
                starts.push_back(tag.value.offset);
            }
        }
    });
    if (file_size > UINT32_MAX) {
        unwrap_offsets(listed, read_lsm_record(first));
    }
    for (const PrivateBlock& block : lsm_blocks(first, 0).blocks) {
        starts.push_back(block.range.offset);
    }
    for (const LsmPage& page : listed) {
        std::ranges::transform(page.strips, std::back_inserter(starts), &ByteRange::offset);
    }
    std::erase_if(starts, [&](int64_t start) { return start > file_size; });
    std::ranges::sort(starts);
    for (const LsmPage& page : listed) {
        TiffPage& read =
            list.pages.emplace_back(TiffPage{.is_absent = true, .is_preview = page.is_thumbnail});
        try {
            if (page.is_written()) {
                read = read_lsm_page(first.at(page.directory), page.strips, starts);
            }
        } catch (const Damage& damage) {
            list.fault = list.fault.empty() ? damage.what() : list.fault;
        }
    }
    if (list.fault.empty() && std::ranges::all_of(list.pages, &TiffPage::is_absent)) {
        damaged("{} was never finished: it has no plane", first.file().name());
    }
    return list;
}

} // namespace dicer::tiff
