#include "formats/tiff/other_tags.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "formats/tiff/raw_directory.h"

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

bool is_storage_tag(uint16_t code) { return std::ranges::count(storage_tags, code) > 0; }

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

Json other_tags(const TiffFile& file) {
    const TiffHeader header = read_tiff_header(file.input());
    const auto directory = read_raw_directory(
        file.input(), header, static_cast<int64_t>(TIFFCurrentDirOffset(file.handle())));
    Json tags = Json::object();
    int64_t room = most_tag_bytes;
    for (const RawTag& tag : directory.value_or(RawDirectory{}).tags) {
        if (tag.is_readable && !is_storage_tag(tag.code) && tag.code != TIFFTAG_IMAGEDESCRIPTION &&
            tag.value.size <= room) {
            tags[std::to_string(tag.code)] = tag_json(file.input(), header, tag);
            room -= tag.value.size;
        }
    }
    return tags;
}

} // namespace dicer::tiff
