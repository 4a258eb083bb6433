#include "formats/zarr/written_metadata.h"

#include "core/array/text.h"
#include "core/codec/blosc_frame.h"
#include "formats/zarr/zarr_json.h"

namespace dicer {
namespace {

Json named(std::string_view name, Json configuration) {
    return {{"name", name}, {"configuration", std::move(configuration)}};
}

Json little_endian() { return named("bytes", {{"endian", "little"}}); }
Json checksum() { return {{"name", "crc32c"}}; }

Json chunk_codecs(const Codec& codec, const ElementType& type) {
    Json codecs = Json::array({word_bytes(type) > 1 ? little_endian() : Json{{"name", "bytes"}}});
    if (codec.is_blosc()) {
        constexpr std::array shuffles{"noshuffle", "shuffle", "bitshuffle"};
        codecs.push_back(named(
            "blosc", {{"cname", codec.compression == Compression::blosc_zstd ? "zstd" : "lz4"},
                      {"clevel", codec.level},
                      {"shuffle", shuffles.at(static_cast<size_t>(codec.shuffle))},
                      {"typesize", blosc_typesize(type.bytes)},
                      {"blocksize", 0}}));
    } else if (codec.compression == Compression::zstd) {
        codecs.push_back(named("zstd", {{"level", codec.level}, {"checksum", false}}));
    } else if (codec.compression == Compression::gzip) {
        codecs.push_back(named("gzip", {{"level", codec.level}}));
    }
    if (codec.crc32c) {
        codecs.push_back(checksum());
    }
    return codecs;
}

Json group_json(Json attributes) {
    attributes["dicer"]["version"] = dicer_attribute_version;
    return {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", std::move(attributes)}};
}

Json ome_axis(const Axis& axis) {
    Json json{{"name", axis.name}};
    if (const Json type = ome_axis_type(axis); !type.is_null()) {
        json["type"] = type;
    }
    if (!axis.unit.empty()) {
        json["unit"] = axis.unit;
    }
    return json;
}

Json ome_dataset(const ArrayInfo& info, const Pyramid& pyramid, size_t level) {
    std::vector<double> scale = level_factors(pyramid, info.rank(), level);
    std::vector<double> translation;
    for (size_t d = 0; d < info.rank(); ++d) {
        const double full = info.axes[d].scale.value_or(1);
        scale[d] *= full;
        // A block's centre lies between its elements, unless the first one stands for it.
        translation.push_back(info.axes[d].translation +
                              (pyramid.method == Method::nearest ? 0 : (scale[d] - full) / 2));
    }
    return {{"path", std::to_string(level)},
            {"coordinateTransformations",
             Json::array({{{"type", "scale"}, {"scale", scale}},
                          {{"type", "translation"}, {"translation", translation}}})}};
}

Json omero(const ArrayInfo& info, const std::vector<Contrast>& contrasts) {
    constexpr std::array colours{"00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"};
    constexpr std::array red_green_blue{"FF0000", "00FF00", "0000FF"};
    Json channels = Json::array();
    for (size_t c = 0; c < contrasts.size(); ++c) {
        const auto [low, high] = contrasts[c];
        const char* colour = contrasts.size() == 1   ? "FFFFFF"
                             : contrasts.size() == 3 ? red_green_blue.at(c)
                                                     : colours.at(c % colours.size());
        channels.push_back(
            {{"color", colour},
             {"active", true},
             {"window", {{"min", low}, {"max", high}, {"start", low}, {"end", high}}}});
        if (!info.channels.empty()) {
            channels.back()["label"] = info.channels.at(c);
        }
    }
    return {{"channels", channels}};
}

} // namespace

Json array_json(const ArrayInfo& info, const Grid& grid, const Codec& codec, const Value& fill) {
    Json codecs = chunk_codecs(codec, info.type);
    if (!grid.shard.empty()) {
        codecs = Json::array({named("sharding_indexed",
                                    {{"chunk_shape", grid.chunk},
                                     {"codecs", codecs},
                                     {"index_codecs", Json::array({little_endian(), checksum()})},
                                     {"index_location", "end"}})});
    }
    return {{"zarr_format", 3},
            {"node_type", "array"},
            {"shape", info.shape},
            {"data_type", data_type_json(info.type)},
            {"chunk_grid",
             named("regular", {{"chunk_shape", grid.shard.empty() ? grid.chunk : grid.shard}})},
            {"chunk_key_encoding", named("default", {{"separator", "/"}})},
            {"fill_value", fill_json(fill, info.type)},
            {"codecs", codecs},
            {"dimension_names", axis_names(info.axes)},
            {"attributes", {{"dicer", {{"version", dicer_attribute_version}}}}}};
}

Json image_json(const ArrayInfo& info, const Pyramid& pyramid,
                const std::vector<Contrast>& contrasts, bool is_labels) {
    Json image{{"type", method_name(pyramid.method)}};
    for (const Axis& axis : info.axes) {
        image["axes"].push_back(ome_axis(axis));
    }
    for (size_t level = 0; level < pyramid.level_count(); ++level) {
        image["datasets"].push_back(ome_dataset(info, pyramid, level));
    }
    Json ome{{"version", "0.5"}, {"multiscales", Json::array({image})}};
    if (!contrasts.empty()) {
        ome["omero"] = omero(info, contrasts);
    }
    if (is_labels) {
        ome["image-label"] = Json::object();
    }
    return group_json({{"ome", ome}, {"dicer", pyramid_json(pyramid)}});
}

Json union_json(const ElementType& type) {
    return group_json({{"union_members", split(type_name(type), '|')}});
}

} // namespace dicer
