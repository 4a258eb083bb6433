// Aperio SVS: a tiled page, a thumbnail in strips, tiled levels, and then the label and the macro.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/slide_parts.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

// A slide that was cropped or saved again still has the earlier fields, before its own.
double aperio_field(const std::string& description, std::string_view key) {
    double value = 0;
    for (const std::string& field : split(description, '|')) {
        if (const auto pair = split(field, '='); pair.size() == 2 && pair[0] == key) {
            std::string number = pair[1].substr(0, pair[1].find(';'));
            std::ranges::replace(number, ',', '.'); // as some locales write it
            value = to_number<double>(number).value_or(value);
        }
    }
    return value;
}

// By the description's second line or, where that is missing, by the page's flags.
std::string aperio_photo(const PageTags& tags, const TiffPage& page) {
    constexpr int64_t macro_kind = 9;
    const std::vector<std::string> lines = split(tags.text(TIFFTAG_IMAGEDESCRIPTION, KiB), '\n');
    for (const char* name : {"label", "macro"}) {
        if (lines.size() > 1 && lower_case(lines[1]).starts_with(name)) {
            return name;
        }
    }
    if (page.is_tiled || !page.is_preview) {
        return "";
    }
    return tags.number(TIFFTAG_SUBFILETYPE) == macro_kind ? "macro" : "label";
}

bool is_svs(const PageTags& first) {
    return first.text(TIFFTAG_IMAGEDESCRIPTION, KiB).starts_with("Aperio") &&
           (first.has(TIFFTAG_TILEWIDTH) || first.directory().next == 0);
}

// Aperio's 33003 is YCbCr and its 33005 is RGB, whatever the tags say.
PageList list_svs_pages(const PageTags& first) {
    constexpr uint16_t ycbcr_jpeg_2000 = 33003;
    PageList list = list_pages(first.path());
    for (TiffPage& page : list.pages) {
        if (is_jpeg_2000(page.compression)) {
            page.is_ycbcr = page.compression == ycbcr_jpeg_2000;
        }
    }
    return list;
}

void sort_svs(Slide& slide, const PageTags& first, const std::vector<TiffPage>& pages) {
    TiffStack& main = slide.main;
    std::vector<double> depths{aperio_field(main.text, "OffsetZ")};
    for (size_t n = 1; n < pages.size(); ++n) {
        const TiffPage& page = pages[n];
        const PageTags tags = first.at(page.directory);
        if (const std::string name = aperio_photo(tags, page); !name.empty()) {
            slide.photos.emplace(name, page);
        } else if (!page.is_tiled) {
            slide.thumbnails.push_back(page);
        } else if (page.format == pages[0].format) {
            main.pages.push_back(page);
            depths.push_back(aperio_field(tags.text(TIFFTAG_IMAGEDESCRIPTION), "OffsetZ"));
        } else {
            slide.reduced.push_back(page);
        }
    }
    // Only the second page is ever the thumbnail. Another in strips may show the label.
    std::erase_if(slide.thumbnails,
                  [&](const TiffPage& page) { return page.directory != pages[1].directory; });
    stack_focal_planes(main, depths);
    calibrate(main.y, aperio_field(main.text, "MPP"), "um");
    calibrate(main.x, aperio_field(main.text, "MPP"), "um");
}

} // namespace

Dialect svs_dialect() {
    return {
        .name = "svs", .recognises = is_svs, .list_pages = list_svs_pages, .sort_slide = sort_svs};
}

} // namespace dicer::tiff
