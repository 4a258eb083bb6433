#include "formats/tiff/other_tags.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "core/dataset/utf16.h"

#include <pugixml.hpp>

namespace dicer::tiff {
namespace {

constexpr std::array storage_tags{
    TIFFTAG_SUBFILETYPE,  TIFFTAG_IMAGEWIDTH,      TIFFTAG_IMAGELENGTH,  TIFFTAG_BITSPERSAMPLE,
    TIFFTAG_COMPRESSION,  TIFFTAG_FILLORDER,       TIFFTAG_STRIPOFFSETS, TIFFTAG_SAMPLESPERPIXEL,
    TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS, TIFFTAG_PLANARCONFIG, TIFFTAG_PREDICTOR,
    TIFFTAG_TILEWIDTH,    TIFFTAG_TILELENGTH,      TIFFTAG_TILEOFFSETS,  TIFFTAG_TILEBYTECOUNTS,
    TIFFTAG_SUBIFD,       TIFFTAG_SAMPLEFORMAT,    TIFFTAG_JPEGTABLES,   TIFFTAG_EXIFIFD,
    TIFFTAG_GPSIFD};

Json tags_among(const Json& tags, std::initializer_list<int> codes) {
    Json found;
    for (const int code : codes) {
        if (const std::string key = std::to_string(code); tags.contains(key)) {
            found[key] = tags.at(key);
        }
    }
    return found;
}

std::string text_tag(const Json& tags, int code) {
    const Json& value = member(tags, std::to_string(code).c_str());
    return value.is_string() ? value.get<std::string>() : "";
}

} // namespace

bool is_storage_tag(const RawTag& tag) {
    return tag.lists_intervals || std::ranges::count(storage_tags, tag.code) > 0;
}

Json kept_value(const File& file, const TiffHeader& header, const RawTag& tag) {
    // Of Zeiss's and FEI's electron microscopes, and DigitalMicrograph's units.
    constexpr std::array in_latin1{34118, 34680, 34682, 65003, 65004, 65005, 65012, 65013, 65014};
    Json value = tag_json(file, header, tag);
    if (value.is_string() && std::ranges::count(in_latin1, tag.code) > 0 &&
        value.get_ref<const std::string&>().find('\0') == std::string::npos) {
        return utf8_or_latin1(value.get_ref<const std::string&>());
    }
    return value;
}

Json intensity_tags(const Json& tags) {
    constexpr int gel_scale = 33446;
    constexpr int gel_encoding = 33445;
    Json found = tags_among(tags, {gel_encoding, gel_scale, TIFFTAG_STONITS});
    if (member(tags, "262") == Json::array({PHOTOMETRIC_MINISWHITE})) {
        found["min_is_white"] = true;
    }
    pugi::xml_document gdal;
    gdal.load_string(text_tag(tags, TIFFTAG_GDAL_METADATA).c_str());
    for (const pugi::xml_node item : gdal.child("GDALMetadata").children("Item")) {
        const std::string role = item.attribute("role").value();
        const double value = item.text().as_double();
        if ((role == "scale" && value != 1) || (role == "offset" && value != 0)) {
            found[role][item.attribute("sample").as_string("0")] = item.text().get();
        }
    }
    return found;
}

Json orientation_tags(const Json& tags) {
    Json found = tags_among(tags, {33550, 33922, 34264}); // GeoTIFF's scale, tie points and matrix
    for (const auto& [code, usual] : {std::pair{TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT},
                                      {TIFFTAG_XPOSITION, 0},
                                      {TIFFTAG_YPOSITION, 0}}) {
        const std::string key = std::to_string(code);
        if (const Json& value = member(tags, key.c_str());
            value.is_array() && !value.empty() && value[0] != usual) {
            found[key] = value;
        }
    }
    return found;
}

bool has_own_fill(const Json& tags) {
    const std::string fill = text_tag(tags, TIFFTAG_GDAL_NODATA);
    return !fill.empty() && to_number<double>(trimmed(fill)) != 0;
}

Json other_tags(const PageTags& page) {
    Json tags = Json::object();
    int64_t room = most_tag_bytes;
    for (const RawTag& tag : page.directory().tags) {
        if (tag.is_readable && !is_storage_tag(tag) && tag.code != TIFFTAG_IMAGEDESCRIPTION &&
            tag.value.size <= room) {
            tags[std::to_string(tag.code)] = kept_value(page.file(), page.header(), tag);
            room -= tag.value.size;
        }
    }
    return tags;
}

Json later_page_tags(const TiffStack& stack, const PageTags& first) {
    constexpr size_t most_pages = 256;
    if (stack.pages.size() > most_pages || stack.copies.size() > most_pages) {
        return {};
    }
    const auto all_tags = [](const PageTags& page) {
        Json tags = other_tags(page);
        if (const RawTag* text = page.directory().find(TIFFTAG_IMAGEDESCRIPTION);
            text != nullptr && text->value.size <= most_tag_bytes) {
            tags["description"] = tag_json(page.file(), page.header(), *text);
        }
        return tags;
    };
    const Json usual = all_tags(first);
    std::vector<TiffPage> pages = stack.pages;
    std::ranges::copy(stack.copies, std::back_inserter(pages));
    Json later;
    int64_t room = most_tag_bytes;
    for (const TiffPage& page : pages) {
        if (page.is_implied || page.file != stack.pages[0].file) {
            continue;
        }
        const Json tags = all_tags(first.at(page.directory));
        for (const auto& [key, value] : tags.items()) {
            if (value == member(usual, key.c_str())) {
                continue;
            }
            room -= std::ssize(ascii_json(value));
            if (room < 0) {
                return later;
            }
            later[std::to_string(page.directory)][key] = value;
        }
    }
    return later;
}

} // namespace dicer::tiff
