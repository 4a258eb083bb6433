#include "core/dataset/record.h"

#include <algorithm>

namespace dicer {

const Json& dicer_record(const Json& attributes) {
    const Json& record = member(attributes, "dicer");
    const Json& version = member(record, "version");
    if (version.is_number_integer() && version > record_version) {
        fail("a later release of dicer wrote this (attribute version {}); upgrade to read it",
             version.dump());
    }
    return version.is_null() ? version : record;
}

Json calibration_json(const ArrayInfo& info) {
    Json json{{"axes", axes_json(info.axes)}, {"channels", info.channels}};
    if (!info.colours.empty()) {
        json["colours"] = info.colours;
    }
    if (!info.name.empty()) {
        json["name"] = info.name;
    }
    if (info.is_labels) {
        json["labels"] = true;
    }
    return json;
}

void read_calibration_json(const Json& record, ArrayInfo& info) {
    if (record.contains("axes")) {
        read_axes_json(record.at("axes"), info.axes);
    }
    set_channels(info, record.value("channels", std::vector<std::string>{}));
    set_colours(info, record.value("colours", std::vector<std::string>{}));
    info.is_labels = record.value("labels", false);
    info.name = record.value("name", "");
}

Json origin_json(const Metadata& metadata, const std::optional<StreamDigest>& digest) {
    Json json = Json::object();
    if (metadata) {
        json["source"] = *metadata;
    }
    if (digest) {
        json["stream"] = {{"xxh3_128", digest->xxh3_128}, {"order", digest->order}};
    }
    return json;
}

std::optional<StreamDigest> recorded_digest(const Json& record, size_t rank) {
    const Json& stream = member(record, "stream");
    if (stream.is_null()) {
        return std::nullopt;
    }
    StreamDigest digest{stream.at("xxh3_128"), stream.at("order").get<AxisOrder>()};
    if (!is_axis_order(digest.order, rank)) {
        damaged("{} is not an order of {} axes", stream.at("order").dump(), rank);
    }
    return digest;
}

void keep_recorded_metadata(Description& description, const Json& record) {
    if (const Json& encoding = member(record, "encoding"); encoding.is_string()) {
        description.encoding = encoding;
    }
    if (const Json& source = member(record, "source"); source.is_object()) {
        for (const auto& [key, value] : source.items()) {
            keep_metadata(description, key, value);
        }
        if (const Json& meaning = member(source, "meaning"); meaning.is_object()) {
            description.meaning = meaning;
        }
    }
}

} // namespace dicer
