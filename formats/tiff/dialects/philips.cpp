// Philips' TIFF export: tiled levels that are padded to whole tiles, and XML that has the pixel size
// of each. The label and the macro are pages, or are JPEG files within that XML.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/slide_parts.h"

#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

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

// They can name a patient, so they must not reach the record.
void leave_out_pictures(TiffStack& main, const pugi::xml_document& xml) {
    const auto pictures = xml.select_nodes("//Attribute[@Name='PIM_DP_IMAGE_DATA']");
    if (pictures.empty()) {
        return;
    }
    for (const pugi::xpath_node& picture : pictures) {
        picture.node().text() = "";
    }
    std::ostringstream text;
    xml.save(text, "", pugi::format_raw);
    main.text = text.str();
    main.not_covered.emplace_back("the slide's label and macro, which are within its XML");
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
    leave_out_pictures(main, xml);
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

Dialect philips_dialect() {
    return {.format = "philips-tiff", .recognises = is_philips, .sort_slide = sort_philips};
}

} // namespace dicer::tiff
