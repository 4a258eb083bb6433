// Akoya and PerkinElmer QPTIFF: a page for each channel and level, each with XML that says which.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/slide_parts.h"

#include <pugixml.hpp>

namespace dicer::tiff {
namespace {

struct QpiPage {
    std::string type;
    std::string channel;
    std::string colour;
};

// From "255,128,0".
std::string qpi_colour(std::string_view text) {
    std::string colour;
    for (const std::string& part : split(text, ',')) {
        const auto value = to_number<uint8_t>(part);
        colour += value ? fmt::format("{:02X}", *value) : "";
    }
    return colour;
}

QpiPage read_qpi_page(const PageTags& tags) {
    const std::string text = tags.text(TIFFTAG_IMAGEDESCRIPTION, max_metadata_bytes);
    pugi::xml_document xml;
    // The declaration may say UTF-16 all the same.
    xml.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
    const pugi::xml_node root = xml.document_element();
    QpiPage page{.type = root.child_value("ImageType"),
                 .colour = qpi_colour(root.child_value("Color"))};
    for (const char* name : {root.child("Biomarker").child_value("Name"),
                             root.child_value("Biomarker"), root.child_value("Name")}) {
        if (page.channel.empty()) {
            page.channel = trimmed(name);
        }
    }
    return page;
}

bool is_qptiff(const PageTags& first) {
    return first.text(TIFFTAG_IMAGEDESCRIPTION, KiB).find("<PerkinElmer-QPI-ImageDescription") !=
           std::string::npos;
}

void sort_qptiff(Slide& slide, const PageTags& first, const std::vector<TiffPage>& pages) {
    TiffStack& main = slide.main;
    main.pages.clear();
    for (const TiffPage& page : pages) {
        const QpiPage about = read_qpi_page(first.at(page.directory));
        if (about.type == "Label" || about.type == "Overview") {
            slide.photos.emplace(about.type == "Label" ? "label" : "macro", page);
        } else if (about.type == "Thumbnail") {
            slide.thumbnails.push_back(page);
        } else if (about.type == "ReducedResolution") {
            slide.reduced.push_back(page);
        } else if (page.format == pages[0].format) {
            main.pages.push_back(page);
            main.channels.push_back(about.channel);
            main.colours.push_back(about.colour);
        }
    }
    if (main.pages.empty()) { // one page that was taken out of a scan
        slide = {.main = main};
        slide.main.pages = {pages[0]};
    } else if (main.pages.size() > 1) {
        main.shape = {std::ssize(main.pages)};
        main.axes = {{.name = "c"}};
    }
}

} // namespace

Dialect qptiff_dialect() {
    return {.name = "qptiff", .recognises = is_qptiff, .sort_slide = sort_qptiff};
}

} // namespace dicer::tiff
