#include "core/job/stream/stream_record.h"

#include "core/array/text.h"
#include "core/array/union_type.h"
#include "core/dataset/margins.h"
#include "core/dataset/record.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace dicer {
namespace {

constexpr std::array<std::string_view, 6> recorded_compressions{"none",       "zstd",      "gzip",
                                                                "blosc-zstd", "blosc-lz4", "zlib"};
constexpr std::array<std::string_view, 3> recorded_shuffles{"none", "byte", "bit"};
constexpr std::array<std::string_view, 3> recorded_checksums{"none", "crc32c", "fletcher32"};

Json recorded_codec_json(const Codec& codec) {
    return {{"compression", recorded_compressions.at(static_cast<size_t>(codec.compression))},
            {"shuffle", recorded_shuffles.at(static_cast<size_t>(codec.shuffle))},
            {"checksum", recorded_checksums.at(static_cast<size_t>(codec.checksum))},
            {"delta_row", codec.delta_row},
            {"delta_distance", codec.delta_distance},
            {"packs_bits", codec.packs_bits}};
}

Codec parse_recorded_codec(const Json& json) {
    const auto choice = [&](const char* key, std::span<const std::string_view> names) {
        return parse_choice(json.at(key).get<std::string>(), names);
    };
    return {.compression = static_cast<Compression>(choice("compression", recorded_compressions)),
            .shuffle = static_cast<Shuffle>(choice("shuffle", recorded_shuffles)),
            .checksum = static_cast<Checksum>(choice("checksum", recorded_checksums)),
            .delta_row = json_count(json.at("delta_row"), "delta_row", 0),
            .delta_distance = json_count(json.at("delta_distance"), "delta_distance", 1),
            .packs_bits = json.at("packs_bits")};
}

Json recorded_array_json(const RecordedArray& array) {
    const ArrayInfo& info = array.info;
    Json json = calibration_json(info);
    json.update({{"shape", info.shape},
                 {"dtype", type_name(info.type)},
                 {"growing_axis", info.growing_axis ? Json(*info.growing_axis) : Json()},
                 {"open_ended", info.open_ended},
                 {"one_frame", array.is_one_frame},
                 {"fill", array.fill},
                 {"source", array.metadata ? *array.metadata : Json()},
                 {"chunk", array.grid.chunk},
                 {"chunk_order", array.grid.order},
                 {"codec", recorded_codec_json(array.codec)},
                 {"fields", Json::array()}});
    for (const Field& field : array.fields) {
        json["fields"].push_back({field.offset, field.bytes});
    }
    for (const Margin& margin : listed(array.margins)) {
        json["margins"].push_back(
            {{"name", margin.name}, {"bytes", margin.bytes}, {"axes", margin.axes}});
    }
    return json;
}

Margins parse_recorded_margins(const Json& list, const ArrayInfo& info) {
    std::vector<Margin> all;
    for (const Json& entry : list) {
        const Margin& margin =
            all.emplace_back(Margin{.name = entry.at("name"),
                                    .bytes = json_count(entry.at("bytes"), "bytes", 1),
                                    .axes = entry.at("axes").get<AxisOrder>()});
        if ((margin.name != headers_name && margin.name != trailers_name) ||
            margin.bytes > most_margin_bytes || !are_frame_axes(margin.axes, info)) {
            damaged("its margins do not fit its array");
        }
    }
    return margins_of(std::move(all));
}

RecordedArray parse_recorded_array(const Json& json) {
    RecordedArray array{.info =
                            make_array_info(json_shape(json.at("shape"), "shape", 1),
                                            parse_type(json.at("dtype").get<std::string>()).type),
                        .fill = json.at("fill").get<Value>(),
                        .grid = Grid{.chunk = json_shape(json.at("chunk"), "chunk", 1),
                                     .order = json.at("chunk_order").get<AxisOrder>()},
                        .codec = parse_recorded_codec(json.at("codec")),
                        .is_one_frame = json.at("one_frame")};
    ArrayInfo& info = array.info;
    read_calibration_json(json, info);
    if (const Json& axis = json.at("growing_axis"); !axis.is_null()) {
        info.growing_axis = json_count(axis, "growing_axis", 0);
        info.open_ended = json.at("open_ended");
    }
    if (const Json& source = json.at("source"); source.is_object()) {
        array.metadata = std::make_shared<const Json>(source);
    }
    array.margins = parse_recorded_margins(member(json, "margins"), info);
    for (const Json& field : json.at("fields")) {
        array.fields.push_back(
            {json_count(field.at(0), "fields", 0), json_count(field.at(1), "fields", 1)});
    }
    const auto is_within = [&](const Field& field) {
        return field.offset + field.bytes <= info.type.bytes;
    };
    if (array.frame_axis() >= info.rank() || array.grid.chunk.size() != info.rank() ||
        !is_axis_order(array.grid.order, info.rank()) ||
        element_count(array.grid.chunk) > max_chunk_bytes / info.type.bytes ||
        std::ssize(array.fill) != info.type.bytes || array.fields.size() > max_members + 1 ||
        !std::ranges::all_of(array.fields, is_within)) {
        damaged("its chunks, fill and fields do not fit its array");
    }
    return array;
}

} // namespace

std::string stream_record_text(const StreamRecord& record) {
    return json_text({{"version", stream_record_version},
                      {"flags", record.flags},
                      {"live", record.is_live},
                      {"appended_to", record.appended_to ? Json(*record.appended_to) : Json()},
                      {"pipes", record.pipes},
                      {"array", record.array ? recorded_array_json(*record.array) : Json()}});
}

StreamRecord parse_stream_record(const std::string& text, const std::string& name) {
    return reading_json(name, [&] {
        const Json json = parse_json(text);
        if (json.at("version") != stream_record_version) {
            fail("a later release of dicer wrote this (version {}); upgrade to recover it",
                 json.at("version").dump());
        }
        StreamRecord record{.flags = json.at("flags"), .is_live = json.at("live")};
        if (const Json& frames = json.at("appended_to"); !frames.is_null()) {
            record.appended_to = json_count(frames, "appended_to", 0);
        }
        record.pipes = json.value("pipes", std::vector<std::string>{});
        if (const Json& array = json.at("array"); !array.is_null()) {
            record.array = parse_recorded_array(array);
        }
        return record;
    });
}

} // namespace dicer
