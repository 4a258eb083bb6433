#include "formats/tiff/other_tags.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "core/dataset/header_fields.h"

#include <pugixml.hpp>

namespace dicer::tiff {
namespace {

constexpr int64_t most_tag_bytes = 2 * MiB;

constexpr std::array storage_tags{
    TIFFTAG_SUBFILETYPE,     TIFFTAG_IMAGEWIDTH,   TIFFTAG_IMAGELENGTH,      TIFFTAG_BITSPERSAMPLE,
    TIFFTAG_COMPRESSION,     TIFFTAG_FILLORDER,    TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_STRIPOFFSETS,
    TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_ROWSPERSTRIP, TIFFTAG_STRIPBYTECOUNTS,  TIFFTAG_PLANARCONFIG,
    TIFFTAG_PREDICTOR,       TIFFTAG_TILEWIDTH,    TIFFTAG_TILELENGTH,       TIFFTAG_TILEOFFSETS,
    TIFFTAG_TILEBYTECOUNTS,  TIFFTAG_SUBIFD,       TIFFTAG_SAMPLEFORMAT,     TIFFTAG_JPEGTABLES,
    TIFFTAG_EXIFIFD,         TIFFTAG_GPSIFD};

template <class T> Json numbers_of(const HeaderFields& values) {
    Json list = Json::array();
    for (size_t at = 0; at < values.bytes.size(); at += sizeof(T)) {
        list.push_back(values.number<T>(at));
    }
    return list;
}

Json tag_value(TIFFDataType type, const HeaderFields& values) {
    switch (type) {
    case TIFF_ASCII:
        return values.bytes.substr(0, values.bytes.find_last_not_of('\0') + 1);
    case TIFF_SHORT:
        return numbers_of<uint16_t>(values);
    case TIFF_LONG:
    case TIFF_RATIONAL:
        return numbers_of<uint32_t>(values);
    case TIFF_SLONG:
    case TIFF_SRATIONAL:
        return numbers_of<int32_t>(values);
    case TIFF_FLOAT:
        return numbers_of<float>(values);
    case TIFF_DOUBLE:
        return numbers_of<double>(values);
    default:
        return hex_text(bytes_of(values.bytes));
    }
}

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

// GeoTIFF's pixel scale, tie points and matrix.
Json orientation_tags(const Json& tags) { return tags_among(tags, {33550, 33922, 34264}); }

bool has_own_fill(const Json& tags) {
    const std::string fill = text_tag(tags, TIFFTAG_GDAL_NODATA);
    return !fill.empty() && to_number<double>(trimmed(fill)) != 0;
}

Json other_tags(const TiffFile& file) {
    const bool big_endian = TIFFIsBigEndian(file.handle()) != 0;
    const size_t word = TIFFIsBigTIFF(file.handle()) != 0 ? 8 : 4;
    const auto size = static_cast<uint64_t>(file.input().size());
    const auto read = [&](uint64_t offset, uint64_t count) {
        std::string bytes(offset <= size && count <= size - offset ? count : 0, '\0');
        file.input().read_at(static_cast<int64_t>(std::min(offset, size)),
                             std::as_writable_bytes(std::span(bytes)));
        return bytes;
    };
    const auto word_in = [&](const HeaderFields& fields, size_t at) -> uint64_t {
        return word == 8 ? fields.number<uint64_t>(at) : fields.number<uint32_t>(at);
    };
    const uint64_t directory = TIFFCurrentDirOffset(file.handle());
    const std::string start = read(directory, word == 8 ? 8 : 2);
    const uint64_t count = word == 8 ? word_in({start, big_endian}, 0)
                                     : HeaderFields{start, big_endian}.number<uint16_t>(0);
    const std::string entries = read(directory + start.size(), count * (4 + 2 * word));
    Json tags = Json::object();
    int64_t room = most_tag_bytes;
    for (size_t at = 0; at < entries.size(); at += 4 + 2 * word) {
        const HeaderFields entry{std::string_view(entries).substr(at), big_endian};
        const auto code = entry.number<uint16_t>(0);
        const auto type =
            static_cast<TIFFDataType>(std::min<int>(entry.number<uint16_t>(2), TIFF_IFD8 + 1));
        const uint64_t bytes =
            std::min<uint64_t>(word_in(entry, 4), most_tag_bytes + 1) * TIFFDataWidth(type);
        if (std::ranges::count(storage_tags, code) == 0 && bytes <= static_cast<uint64_t>(room)) {
            const std::string values = bytes <= word
                                           ? std::string(entry.bytes.substr(4 + word, bytes))
                                           : read(word_in(entry, 4 + word), bytes);
            tags[std::to_string(code)] = tag_value(type, {values, big_endian});
            room -= std::ssize(values);
        }
    }
    return tags;
}

} // namespace dicer::tiff
