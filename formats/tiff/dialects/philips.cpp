// Philips' TIFF export: tiled levels that are padded to whole tiles, and XML that has the pixel
// size of each. The label and the macro are pages, or are JPEG files within that XML.
#include "core/array/text.h"
#include "core/dataset/slide_photos.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/slide_parts.h"

#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <string_view>

namespace dicer::tiff {
namespace {

struct PhilipsSpacing {
    double rows = 0; // both in millimetres
    double columns = 0;
};

// Of each level in turn. Each is two numbers in quotes.
std::vector<PhilipsSpacing> philips_spacings(const pugi::xml_document& xml) {
    std::vector<PhilipsSpacing> spacings;
    for (const pugi::xpath_node& each :
         xml.select_nodes("//DataObject[@ObjectType='PixelDataRepresentation']"
                          "/Attribute[@Name='DICOM_PIXEL_SPACING']")) {
        std::vector<std::string> pieces = split(each.node().child_value(), '"');
        pieces.resize(4);
        spacings.push_back({.rows = to_number<double>(pieces[1]).value_or(0),
                            .columns = to_number<double>(pieces[3]).value_or(0)});
    }
    return spacings;
}

bool is_philips(const PageTags& first) {
    return first.has(TIFFTAG_TILEWIDTH) &&
           first.text(TIFFTAG_SOFTWARE, KiB).starts_with("Philips") &&
           first.text(TIFFTAG_IMAGEDESCRIPTION, KiB).find("DPUfsImport") != std::string::npos;
}

void sort_philips(Slide& slide, const PageTags& first, const std::vector<TiffPage>& pages) {
    TiffStack& main = slide.main;
    pugi::xml_document xml;
    if (!xml.load_buffer(main.text.data(), main.text.size())) {
        damaged("{}: its Philips XML is damaged; --array pages reads the pages as they are",
                first.file().name());
    }
    const std::vector<PhilipsSpacing> spacings = philips_spacings(xml);
    if (!spacings.empty()) {
        calibrate_computed(main.y, spacings[0].rows * 1e3, "um");
        calibrate_computed(main.x, spacings[0].columns * 1e3, "um");
    }
    for (size_t n = 1; n < pages.size(); ++n) {
        const TiffPage& page = pages[n];
        const std::string about =
            lower_case(first.at(page.directory).text(TIFFTAG_IMAGEDESCRIPTION, KiB));
        const size_t level = main.levels.size() + 1;
        if (!page.is_tiled && (about.starts_with("label") || about.starts_with("macro"))) {
            slide.photos.emplace(about.starts_with("label") ? "label" : "macro", page);
        } else if (page.is_tiled && page.is_preview && level < spacings.size()) {
            const double factor = std::round(spacings[level].columns / spacings[0].columns);
            if (std::isfinite(factor) && factor > 1) {
                main.levels.push_back({.pages = {page}, .factor = factor});
            }
        }
    }
}

} // namespace

// By the text alone, since XML that is damaged must lose them too.
void leave_out_philips_photos(TiffStack& stack) {
    constexpr std::string_view mark = "PIM_DP_IMAGE_DATA";
    std::string_view rest = stack.text;
    if (rest.find(mark) == std::string_view::npos) {
        return;
    }
    std::string kept;
    for (size_t end = 0; (end = rest.find('>', rest.find(mark))) != std::string_view::npos;) {
        kept += rest.substr(0, end + 1);
        const bool is_empty = rest[end - 1] == '/';
        rest.remove_prefix(is_empty ? end + 1 : std::min(rest.find("</", end), rest.size()));
    }
    kept += rest;
    if (kept.size() < stack.text.size()) {
        stack.text = std::move(kept);
        stack.not_covered.push_back(std::string(slide_photo_prefix) +
                                    "label and macro, which are within its XML");
    }
}

Dialect philips_dialect() {
    return {.name = "philips", .recognises = is_philips, .sort_slide = sort_philips};
}

} // namespace dicer::tiff
