// Reads the .zarray of a version 2 array.
#include "core/array/text.h"
#include "core/dataset/numpy_type.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_remote.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

Filter delta_filter(const Json& settings) {
    const StoredType stored = parse_type(settings.at("dtype").get<std::string>());
    const Json& narrowed = member(settings, "astype");
    if (!is_integer(stored.type) || !(narrowed.is_null() || narrowed == settings.at("dtype"))) {
        fail("the filter 'delta' is supported only for integers that keep their type");
    }
    Filter filter(Filter::delta, stored.type.bytes);
    filter.big_endian = stored.big_endian;
    return filter;
}

} // namespace

std::optional<Filter> numcodecs_filter(const std::string& name, const Json& settings) {
    constexpr std::array<std::pair<std::string_view, Filter::Kind>, 8> known{{
        {"blosc", Filter::blosc},
        {"zstd", Filter::zstd},
        {"gzip", Filter::gzip},
        {"zlib", Filter::zlib},
        {"bz2", Filter::bzip2},
        {"lz4", Filter::lz4_sized},
        {"crc32c", Filter::crc32c},
        {"fletcher32", Filter::fletcher32},
    }};
    if (name == "shuffle") {
        const Json& width = member(settings, "elementsize");
        return Filter(Filter::shuffle,
                      width.is_null() ? 4
                                      : std::max<int64_t>(1, json_count(width, "elementsize", 0)));
    }
    if (name == "delta") {
        return delta_filter(settings);
    }
    if (name == "bitround" || name == "quantize") { // they round as they write, and read as is
        if (const Json& narrowed = member(settings, "astype");
            narrowed.is_null() || narrowed == member(settings, "dtype")) {
            return std::nullopt;
        }
    }
    for (const auto& [id, kind] : known) {
        if (id == name && member(settings, "location") != "start") {
            return kind;
        }
    }
    fail("the codec '{}' is not supported; dicer reads blosc, zstd, gzip, zlib, bz2, lz4, shuffle, "
         "delta, crc32c and fletcher32",
         name);
}

std::string codec_label(const std::string& name, const Json& settings) {
    const Json& inner = member(settings, "cname");
    const Json& level = member(settings, inner.is_null() ? "level" : "clevel");
    return name + (inner.is_null() ? "" : "-" + inner.get<std::string>()) +
           (level.is_null() ? "" : ":" + level.dump());
}

void parse_version2(ZarrArray& array, const Json& node) {
    const StoredType stored = numpy_type(node.at("dtype"));
    set_shape(array, node, stored.type);
    array.big_endian = stored.big_endian;
    array.chunk = parse_block(node.at("chunks"), array);
    array.chunk_order =
        array.is_scalar ? c_order(1) : parse_axis_order(node.at("order"), array.info.rank());
    const Json& separator = member(node, "dimension_separator");
    array.separator = separator.is_null() ? "." : separator.get<std::string>();
    // OME-Zarr 0.2 nested its chunks before the metadata could say so.
    if (separator.is_null() && array.info.rank() > 1 &&
        std::ranges::any_of(array.store->folders(array.path), [](const std::string& name) {
            return to_number<size_t>(name).has_value();
        })) {
        array.separator = "/";
    } else if (separator.is_null() && array.info.rank() > 1 && !array.store->can_list()) {
        find_separator(array);
    }

    Json codecs = member(node, "filters").is_null() ? Json::array() : node.at("filters");
    if (!member(node, "compressor").is_null()) {
        codecs.push_back(node.at("compressor"));
    }
    std::vector<std::string> names;
    for (const Json& codec : codecs) {
        if (const auto filter = numcodecs_filter(codec.at("id"), codec)) {
            array.filters.push_back(*filter);
            array.filter_settings.push_back(codec);
        }
        names.push_back(codec_label(codec.at("id"), codec));
    }
    array.codec = names.empty() ? "none" : join(names, "+");
}

} // namespace dicer::zarr
