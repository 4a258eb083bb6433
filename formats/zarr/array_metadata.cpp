// Reads the zarr.json of a version 3 array.
#include "core/array/text.h"
#include "core/codec/codec.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t max_index_entries = 64 * MiB;

std::string name_of(const Json& extension) {
    return extension.is_string() ? extension : extension.at("name");
}

const Json& setting(const Json& extension, const char* key) {
    return member(member(extension, "configuration"), key);
}

// One list of codecs: transposes, then one that makes bytes, then filters.
struct Chain {
    AxisOrder order;
    Json serializer;
    std::vector<Filter> filters;
    std::vector<std::string> names;
};

void add_filter(Chain& chain, const Json& codec) {
    constexpr std::array<std::pair<std::string_view, Filter>, 9> known{{
        {"crc32c", Filter::crc32c},
        {"gzip", Filter::gzip},
        {"zstd", Filter::zstd},
        {"blosc", Filter::blosc},
        {"numcodecs.gzip", Filter::gzip},
        {"numcodecs.zlib", Filter::zlib},
        {"numcodecs.zstd", Filter::zstd},
        {"numcodecs.blosc", Filter::blosc},
        {"numcodecs.fletcher32", Filter::fletcher32},
    }};
    const std::string name = name_of(codec);
    const auto* found = std::ranges::find(known, name, &std::pair<std::string_view, Filter>::first);
    if (found == known.end()) {
        fail("the codec '{}' is not supported; dicer reads bytes, transpose, sharding_indexed, "
             "blosc, zstd, gzip and crc32c",
             name);
    }
    chain.filters.push_back(found->second);
    if (found->second != Filter::crc32c) {
        const Json& inner = setting(codec, "cname");
        const Json& level = setting(codec, inner.is_null() ? "level" : "clevel");
        chain.names.push_back(name + (inner.is_null() ? "" : "-" + inner.get<std::string>()) +
                              (level.is_null() ? "" : ":" + level.dump()));
    }
}

Chain parse_chain(const Json& codecs, const AxisOrder& outer_order) {
    Chain chain{outer_order};
    for (const Json& codec : codecs) {
        const std::string name = name_of(codec);
        const bool is_open = chain.serializer.is_null();
        if (is_open && name == "transpose") {
            chain.order = permuted(chain.order,
                                   parse_axis_order(setting(codec, "order"), chain.order.size()));
        } else if (is_open && (name == "bytes" || name == "endian" || name == "sharding_indexed")) {
            chain.serializer = codec;
        } else {
            add_filter(chain, codec);
        }
    }
    if (chain.serializer.is_null()) {
        damaged("a list of codecs lacks 'bytes'");
    }
    return chain;
}

bool is_big_endian(const Chain& chain) {
    if (name_of(chain.serializer) == "sharding_indexed") {
        fail("shards within shards are not supported");
    }
    const Json& endian = setting(chain.serializer, "endian");
    if (!endian.is_null() && endian != "big" && endian != "little") {
        damaged("endian is {}", endian.dump());
    }
    return endian == "big";
}

Shape parse_block(const Json& block, const ZarrArray& array) {
    Shape shape = json_shape(block, "chunk_shape", 1);
    if (shape.size() != (array.is_scalar ? 0 : array.info.rank())) {
        damaged("chunk_shape {} does not match the array's rank", to_text(shape));
    }
    return array.is_scalar ? Shape{1} : shape;
}

// Returns the chain of the chunks inside.
Chain parse_sharding(ZarrArray& array, const Chain& outer) {
    const Json& config = outer.serializer.at("configuration");
    const Chain index = parse_chain(config.at("index_codecs"), c_order(array.info.rank() + 1));
    const std::string location = config.value("index_location", "end");
    if (!std::ranges::is_sorted(index.order) || !index.names.empty() ||
        (location != "start" && location != "end")) {
        fail("this form of shard index is not supported");
    }
    array.sharding = {array.chunk,          outer.order,   location == "start",
                      is_big_endian(index), index.filters, outer.filters};
    array.chunk = permuted(parse_block(config.at("chunk_shape"), array), inverse(outer.order));
    const Shape& shard = array.sharding->shape;
    if (!std::ranges::equal(shard, array.chunk, [](int64_t s, int64_t c) { return s % c == 0; })) {
        damaged("chunks of {} do not divide shards of {}", to_text(array.chunk), to_text(shard));
    }
    if (element_count(grid_shape(shard, array.chunk)) > max_index_entries) {
        fail("its shards hold more than the limit of {} chunks", max_index_entries);
    }
    return parse_chain(config.at("codecs"), outer.order);
}

void parse_storage(ZarrArray& array, const Json& node) {
    if (name_of(node.at("chunk_grid")) != "regular") {
        fail("the chunk grid '{}' is not supported", name_of(node.at("chunk_grid")));
    }
    array.chunk = parse_block(setting(node.at("chunk_grid"), "chunk_shape"), array);
    Chain chain = parse_chain(node.at("codecs"), c_order(array.info.rank()));
    if (name_of(chain.serializer) == "sharding_indexed") {
        chain = parse_sharding(array, chain);
    }
    array.chunk_order = chain.order;
    array.big_endian = is_big_endian(chain);
    array.filters = chain.filters;
    array.codec = chain.names.empty() ? "none" : join(chain.names, "+");
    const bool whole_shards = array.sharding && !array.sharding->filters.empty();
    if (element_count(whole_shards ? array.sharding->shape : array.chunk) >
        max_chunk_bytes / array.info.type.bytes) {
        fail("its chunks are past the limit of {}", size_text(max_chunk_bytes));
    }

    const Json& keys = node.at("chunk_key_encoding");
    const bool is_default = name_of(keys) == "default";
    const Json& separator = setting(keys, "separator");
    array.key_prefix = is_default ? "c" : "";
    array.separator = !separator.is_null() ? separator.get<std::string>() : is_default ? "/" : ".";
    if ((!is_default && name_of(keys) != "v2") ||
        (array.separator != "/" && array.separator != ".")) {
        fail("the chunk key encoding {} is not supported", keys.dump());
    }
}

void refuse_unknown_fields(const Json& node) {
    constexpr std::array<std::string_view, 10> known{
        "zarr_format", "node_type", "shape",      "data_type",       "chunk_grid",
        "fill_value",  "codecs",    "attributes", "dimension_names", "chunk_key_encoding"};
    for (const auto& [key, value] : node.items()) {
        if (std::ranges::find(known, key) == known.end() &&
            member(value, "must_understand") != false &&
            !(key == "storage_transformers" && value.empty())) {
            fail("the field '{}' is not supported", key);
        }
    }
}

void parse_names(ArrayInfo& info, const Json& names) {
    std::vector<std::string> given = axis_names(info.axes);
    for (size_t d = 0; d < names.size() && names.size() == given.size(); ++d) {
        given[d] = names.at(d).is_null() ? given[d] : names.at(d).get<std::string>();
    }
    if (std::ranges::any_of(names, &Json::is_string)) {
        name_axes(info.axes, given);
    }
}

void parse_dicer_record(ZarrArray& array, const Json& record) {
    array.is_dicers = true;
    if (record.contains("axes")) {
        read_axes_json(record.at("axes"), array.info.axes);
    }
    set_channels(array.info, record.value("channels", std::vector<std::string>{}));
    if (record.contains("stored_chunks")) {
        array.stored_chunks = json_count(record.at("stored_chunks"), "stored_chunks", 0);
    }
    if (const Json& stream = member(record, "stream"); !stream.is_null()) {
        array.digest = {stream.at("xxh3_128"),
                        parse_axis_order(stream.at("order"), array.info.rank())};
    }
}

} // namespace

ZarrArray parse_zarr_array(const std::shared_ptr<const Store>& store, const std::string& path,
                           const Json& node) {
    return reading_json(store->name(join_keys(path, "zarr.json")), [&] {
        if (node.is_null()) {
            damaged("it is missing");
        }
        if (node.at("zarr_format") != 3 || node.at("node_type") != "array") {
            damaged("it does not describe a version 3 array");
        }
        refuse_unknown_fields(node);
        const Shape shape = json_shape(node.at("shape"), "shape", 0);
        ZarrArray array{.store = store, .path = path, .is_scalar = shape.empty()};
        array.info = make_array_info(array.is_scalar ? Shape{1} : shape,
                                     parse_data_type(node.at("data_type")));
        array.fill = parse_fill(node.at("fill_value"), array.info.type);
        parse_storage(array, node);
        parse_names(array.info, member(node, "dimension_names"));
        if (const Json& record = dicer_record(member(node, "attributes")); !record.is_null()) {
            parse_dicer_record(array, record);
        }
        return array;
    });
}

ZarrArray read_zarr_array(const std::shared_ptr<const Store>& store, const std::string& path) {
    return parse_zarr_array(store, path, read_json(*store, join_keys(path, "zarr.json")));
}

} // namespace dicer
