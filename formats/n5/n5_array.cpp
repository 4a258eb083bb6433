#include "formats/n5/n5_array.h"

#include "core/array/text.h"
#include "core/codec/codec.h"

#include <algorithm>
#include <array>
#include <map>

namespace dicer::n5 {
namespace {

Shape in_c_order(const Json& attributes, const char* name, int64_t least) {
    const Shape listed = json_shape(member(attributes, name), name, least);
    return {listed.rbegin(), listed.rend()};
}

ElementType data_type(const Json& attributes) {
    static const std::vector<std::string> known =
        split("uint8 uint16 uint32 uint64 int8 int16 int32 int64 float32 float64", ' ');
    const std::string name = attributes.at("dataType");
    if (member(attributes, "isLabelMultiset") == true) {
        fail("Paintera's label multisets are not supported; export them from Paintera as labels");
    }
    if (std::ranges::count(known, name) == 0) {
        fail("the N5 data type '{}' is not supported", name);
    }
    return parse_type(name).type;
}

void read_compression(const Json& attributes, N5Array& array) {
    static const std::map<std::string, Packing> known{
        {"raw", Packing::raw},    {"gzip", Packing::gzip}, {"bzip2", Packing::bzip2},
        {"xz", Packing::xz},      {"lz4", Packing::lz4},   {"zstd", Packing::zstd},
        {"blosc", Packing::blosc}};
    const Json& settings = member(attributes, "compression");
    // Version 1 had only a name.
    const std::string name =
        settings.is_null() ? attributes.at("compressionType") : settings.at("type");
    if (!known.contains(name)) {
        fail("the N5 compression '{}' is not supported; dicer reads raw, gzip, bzip2, xz, lz4, "
             "zstd and blosc",
             name);
    }
    array.packing = known.at(name);
    array.codec = array.packing == Packing::raw ? "none" : name;
    if (array.packing == Packing::gzip && member(settings, "useZlib") == true) {
        array.packing = Packing::zlib;
        array.codec = "zlib";
    }
    if (const Json& inner = member(settings, "cname"); inner.is_string()) {
        array.codec += "-" + inner.get<std::string>();
    }
}

} // namespace

Json read_attributes(const Store& store, const std::string& path) {
    const std::string key = join_keys(path, attributes_file);
    const auto text = store.text(key, max_metadata_bytes);
    return reading_json(store.name(key), [&] {
        Json attributes = text && !text->empty() ? parse_json(*text) : Json();
        if (!attributes.is_null() && !attributes.is_object()) {
            damaged("it holds no JSON object");
        }
        return attributes;
    });
}

// A group may state the type or the size of its levels too.
bool is_dataset(const Json& attributes) {
    return attributes.contains("dimensions") && attributes.contains("dataType") &&
           (attributes.contains("blockSize") || attributes.contains("compression"));
}

bool is_structure(const std::string& name, const Json& attributes) {
    constexpr std::array<std::string_view, 5> of_dataset{"dimensions", "blockSize", "dataType",
                                                         "compression", "compressionType"};
    return name == "n5" || (is_dataset(attributes) && std::ranges::count(of_dataset, name) > 0);
}

N5Array parse_dataset(const std::shared_ptr<const Store>& store, const std::string& path,
                      const Json& attributes) {
    return reading_json(store->name(join_keys(path, attributes_file)), [&] {
        N5Array array{.store = store, .path = path};
        array.info =
            make_array_info(in_c_order(attributes, "dimensions", 0), data_type(attributes));
        array.block = in_c_order(attributes, "blockSize", 1);
        if (array.block.size() != array.info.rank()) {
            damaged("blockSize does not have one value for each of its dimensions");
        }
        if (element_count(array.block) > max_chunk_bytes / array.info.type.bytes) {
            fail("its blocks are past the limit of {}", size_text(max_chunk_bytes));
        }
        read_compression(attributes, array);
        return array;
    });
}

} // namespace dicer::n5
