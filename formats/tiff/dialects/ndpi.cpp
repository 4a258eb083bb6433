// Hamamatsu NDPI: each level is one JPEG strip, whose restart intervals serve as tiles.
#include "core/dataset/unread_formats.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/slide_parts.h"
#include "formats/tiff/edit_leftovers.h"

#include <algorithm>
#include <memory>
#include <optional>

namespace dicer::tiff {
namespace {

constexpr uint16_t magnification_tag = 65421;
constexpr uint16_t focus_tag = 65424; // in nanometres
constexpr uint16_t capture_mode_tag = 65441;

struct IntervalHeader {
    std::string bytes;
    int64_t height = 0;
    int64_t width = 0;
};

// Gives the strip's header the size of one restart interval. Empty if it has none that fit a row.
std::optional<IntervalHeader> interval_header(std::string header, int64_t page_width) {
    constexpr uint16_t baseline_frame = 0xffc0;
    constexpr uint16_t restart_interval = 0xffdd;
    constexpr int64_t block = 8;
    const HeaderFields fields{header, true};
    size_t frame = 0;
    int64_t units = 0;
    for (size_t at = 2; at + 6 <= header.size(); at += 2 + fields.number<uint16_t>(at + 2)) {
        if (fields.number<uint16_t>(at) == baseline_frame && at + 13 <= header.size()) {
            frame = at;
        } else if (fields.number<uint16_t>(at) == restart_interval) {
            units = fields.number<uint16_t>(at + 4);
        }
    }
    if (frame == 0) {
        return std::nullopt;
    }
    // The first component is the finest, and a lone one has no sampling factors.
    const int factors =
        fields.number<uint8_t>(frame + 9) == 1 ? 0x11 : fields.number<uint8_t>(frame + 11);
    const int64_t unit_width = block * (factors / 16);
    const int64_t height = block * (factors % 16);
    const int64_t width = units * unit_width;
    if (width == 0 || height == 0 || width > UINT16_MAX ||
        ceil_div(page_width, unit_width) % units != 0) {
        return std::nullopt;
    }
    for (const auto& [at, side] : {std::pair{frame + 5, height}, std::pair{frame + 7, width}}) {
        header[at] = static_cast<char>(side / 256);
        header[at + 1] = static_cast<char>(side % 256);
    }
    return IntervalHeader{.bytes = std::move(header), .height = height, .width = width};
}

void cut_into_intervals(TiffPage& page, const PageTags& tags) {
    const RawTag* low = tags.directory().find(ndpi_starts_tag);
    const RawTag* high = tags.directory().find(ndpi_high_starts_tag);
    if (low == nullptr || low->type != TIFF_LONG || page.compression != COMPRESSION_JPEG ||
        page.is_tiled || page.format.planar || page.mended->striles.size() != 1) {
        return;
    }
    const int64_t header_bytes = tags.number_at<uint32_t>(low->value.offset);
    const auto header = interval_header(
        tags.bytes_at({page.mended->striles[0].offset, std::min(header_bytes, MiB)}),
        page.format.width);
    if (!header) {
        return;
    }
    const int64_t count =
        ceil_div(page.format.height, header->height) * ceil_div(page.format.width, header->width);
    if (low->value.size != 4 * count || (high != nullptr && high->value.size != 4 * count)) {
        damaged("{}: the page at byte {} does not list its {} restart intervals",
                tags.file().name(), page.directory, count);
    }
    MendedDirectory mended = *page.mended;
    mended.intervals = {.header = header->bytes,
                        .count = count,
                        .low_words = low->value.offset,
                        .high_words = high == nullptr ? 0 : high->value.offset};
    page.mended = std::make_shared<const MendedDirectory>(std::move(mended));
    page.strile = {.height = header->height,
                   .width = header->width,
                   .row_bytes = header->width * page.format.samples * (page.format.bits / 8)};
    // JPEG takes up to 27 bits for a sample, and may double each byte.
    page.stored_strile_bytes = 8 * page.strile.height * page.strile.row_bytes + KiB;
    page.is_picture = true;
    page.has_scanlines = false;
}

TiffPage read_ndpi_page(const PageTags& tags) {
    constexpr int64_t first_deep_mode = 6;
    const bool is_large = tags.file().size() > UINT32_MAX;
    TagNumbers numbers = storage_numbers(tags);
    // Fluorescence of 16 bits is grey, under the tags of a colour image.
    if (is_jpeg_xr(static_cast<uint16_t>(tags.number(TIFFTAG_COMPRESSION))) &&
        tags.number(capture_mode_tag) >= first_deep_mode &&
        tags.real(magnification_tag).value_or(1) > 0) {
        numbers[TIFFTAG_SAMPLESPERPIXEL] = {1};
        numbers[TIFFTAG_BITSPERSAMPLE] = {16};
        numbers[TIFFTAG_PHOTOMETRIC] = {PHOTOMETRIC_MINISBLACK};
    }
    std::vector<ByteRange> striles = listed_striles(tags.file(), tags.header(), tags.directory());
    if (is_large && striles.size() > 1) {
        refuse_with_bioformats(tags.file().name(), "an NDPI slide in tiles that is past 4 GiB");
    }
    TiffPage page =
        describe_mended_page(tags.path(), mend_directory(tags, numbers, std::move(striles)));
    // Row by row, libtiff reads the directory as it is.
    page.has_scanlines = page.has_scanlines && !is_large;
    cut_into_intervals(page, tags);
    return page;
}

PageList list_ndpi_pages(const PageTags& first) {
    PageList list;
    try {
        list.fault = for_each_page(
            first, [&](const PageTags& tags) { list.pages.push_back(read_ndpi_page(tags)); });
    } catch (const Damage& damage) {
        list.fault = damage.what();
    }
    return list;
}

void sort_ndpi(Slide& slide, const PageTags& first, const std::vector<TiffPage>& pages) {
    constexpr double macro = -1;
    std::vector<double> depths{first.real(focus_tag).value_or(0) / 1e3};
    for (size_t n = 1; n < pages.size(); ++n) {
        const PageTags tags = first.at(pages[n].directory);
        if (const double power = tags.real(magnification_tag).value_or(1); power < 0) {
            slide.photos.emplace(power == macro ? "macro" : "map", pages[n]);
        } else if (pages[n].format == pages[0].format) {
            slide.main.pages.push_back(pages[n]);
            depths.push_back(tags.real(focus_tag).value_or(0) / 1e3);
        } else {
            slide.reduced.push_back(pages[n]);
        }
    }
    stack_focal_planes(slide.main, depths);
}

bool is_ndpi(const PageTags& first) {
    return first.has(ndpi_tag) && first.header().word == 4 && !first.header().big_endian;
}

} // namespace

Dialect ndpi_dialect() {
    return {.name = "ndpi",
            .recognises = is_ndpi,
            .list_pages = list_ndpi_pages,
            .sort_slide = sort_ndpi};
}

} // namespace dicer::tiff
