#include "formats/zarr/xarray.h"

#include "core/array/text.h"
#include "core/dataset/axis_conventions.h"
#include "core/dataset/header_fields.h"
#include "core/dataset/utf16.h"
#include "core/verify/plain_cast.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_plain.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

using SharedStore = std::shared_ptr<const Store>;

constexpr int64_t most_coordinate_bytes = 8 * most_coordinates;

// Version 2's code less its byte order, or version 3's name.
std::string stated_type(const Json& node) {
    if (const Json& code = member(node, "dtype"); code.is_string()) {
        const std::string text = code;
        return text.substr(std::min<size_t>(1, text.size()));
    }
    const Json& type = member(node, "data_type");
    const Json& name = type.is_object() ? member(type, "name") : type;
    return name.is_string() ? name.get<std::string>() : "";
}

// Empty if there are too many.
Value all_elements(const ZarrArray& array) {
    if (std::max(array.info.bytes(), array.chunk_bytes()) > most_coordinate_bytes ||
        array.info.bytes() == 0) {
        return {};
    }
    Value bytes(array.info.bytes());
    zarr_plain(array).open()(whole(array.info.shape), bytes);
    return bytes;
}

std::string_view as_text(ConstBytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string utf8_from_utf32(const HeaderFields& characters) {
    constexpr uint32_t first_in_pairs = 0x10000;
    std::string units;
    for (size_t at = 0; at < characters.bytes.size(); at += 4) {
        const auto point = characters.number<uint32_t>(at);
        if (point < first_in_pairs) {
            append_numbers(units, static_cast<uint16_t>(point));
        } else {
            append_numbers(units, static_cast<uint16_t>(0xD800 + (point - first_in_pairs) / 1024),
                           static_cast<uint16_t>(0xDC00 + point % 1024));
        }
    }
    return utf8_from_utf16(units);
}

// The same array, with its elements as so many bytes.
ZarrArray as_plain_bytes(const SharedStore& store, const std::string& path, Json node,
                         int64_t bytes) {
    const ElementType type = element_type(Kind::opaque, bytes);
    node["fill_value"] = nullptr;
    if (node.at("zarr_format") == 2) {
        node["dtype"] = type_code(type);
        node["filters"] = nullptr;
    } else {
        node["data_type"] = data_type_json(type);
        if (Json& first = node.at("codecs").at(0); member(first, "name") == "vlen-utf8") {
            first = "bytes";
        }
    }
    return parse_zarr_array(store, path, node);
}

std::vector<std::string> fixed_texts(const SharedStore& store, const std::string& path,
                                     const Json& node) {
    const std::string type = stated_type(node);
    const int64_t width =
        type.starts_with('U')
            ? checked_product(4, parse_count(type.substr(1), 1))
            : json_count(node.at("data_type").at("configuration").at("length_bytes"), "a length",
                         4);
    const ZarrArray array = as_plain_bytes(store, path, node, width);
    const bool big_endian = array.big_endian || member(node, "dtype") == ">" + type;
    const Value bytes = all_elements(array);
    std::vector<std::string> texts;
    for (int64_t at = 0; at < std::ssize(bytes); at += width) {
        texts.push_back(utf8_from_utf32({as_text(bytes).substr(at, width / 4 * 4), big_endian}));
    }
    return texts;
}

// One chunk with a count, and then each text after its length.
std::vector<std::string> counted_texts(const SharedStore& store, const std::string& path,
                                       const Json& node) {
    const ZarrArray array = as_plain_bytes(store, path, node, KiB);
    if (array.chunk_bytes() > most_coordinate_bytes) {
        return {};
    }
    ChunkFile file(array);
    file.open(join_keys(path, array.key_prefix.empty() ? "0" : "c" + array.separator + "0"));
    if (!file.has(0)) {
        return {};
    }
    const StoredObject object = file.stored(0);
    Value stored(object.size);
    object.read_at(0, stored);
    PlainDecoder decoder;
    std::string_view rest = as_text(decoder.decode(array.filters, stored, array.chunk_bytes()));
    rest.remove_prefix(std::min<size_t>(4, rest.size()));
    std::vector<std::string> texts;
    while (rest.size() >= 4 && std::ssize(texts) < array.info.shape[0]) {
        const std::string_view text = rest.substr(4, HeaderFields{rest}.number<uint32_t>(0));
        texts.emplace_back(text);
        rest.remove_prefix(4 + text.size());
    }
    return texts;
}

Coordinates coordinates_at(const SharedStore& store, const std::string& path, const Json& node) {
    Coordinates coordinates{.attributes = member(node, "attributes")};
    if (coordinates.attributes.is_object()) {
        coordinates.attributes.erase("_ARRAY_DIMENSIONS");
    }
    if (holds_text(node)) {
        const bool is_counted = stated_type(node) == "O" || stated_type(node) == "string";
        coordinates.labels = (is_counted ? counted_texts : fixed_texts)(store, path, node);
        return coordinates;
    }
    const ZarrArray array = parse_zarr_array(store, path, node);
    const ElementType& type = array.info.type;
    if ((is_integer(type) || type.kind == Kind::real) && array.info.shape[0] <= most_coordinates) {
        const Value bytes = all_elements(array);
        coordinates.values.resize(bytes.size() / type.bytes);
        plain_cast(type, bytes, {Kind::real, 8},
                   std::as_writable_bytes(std::span(coordinates.values)), true);
        coordinates.is_single_precision = type.kind == Kind::real && type.bytes <= 4;
    }
    return coordinates;
}

// In a tree of datasets, a group has the coordinates of those above it too.
std::optional<Coordinates> find_coordinates(const ZarrArray& array, const std::string& name) {
    for (Path group = array.path; group.has_relative_path();) {
        group = group.parent_path();
        const std::string path = join_keys(group, name);
        if (path == array.path) {
            break;
        }
        if (const Json node = read_node(*array.store, path);
            dimension_names(node) == std::vector{name} && member(node, "shape").size() == 1) {
            return coordinates_at(array.store, path, node);
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<std::string> dimension_names(const Json& node) {
    const Json& names = member(node, "zarr_format") == 2
                            ? member(member(node, "attributes"), "_ARRAY_DIMENSIONS")
                            : member(node, "dimension_names");
    if (!names.is_array() || !std::ranges::all_of(names, &Json::is_string)) {
        return {};
    }
    return names;
}

bool holds_text(const Json& node) {
    const std::string type = stated_type(node);
    return type.starts_with('U') || type == "O" || type == "string" || type == "fixed_length_utf32";
}

void read_coordinates(const ZarrArray& array, const Json& node, Description& description) {
    const std::vector<std::string> names = dimension_names(node);
    for (size_t d = 0; d < names.size() && names == axis_names(description.info.axes); ++d) {
        if (names[d].starts_with('.') || names[d].find('/') != std::string::npos) {
            continue;
        }
        try {
            if (const auto found =
                    reading_json(names[d], [&] { return find_coordinates(array, names[d]); })) {
                apply_coordinates(*found, d, description);
            }
        } catch (const SystemError&) {
            throw;
        } catch (const Error& error) { // which costs no element of this array
            description.notices.push_back(fmt::format("ignoring the coordinates {}", error.what()));
        }
    }
}

} // namespace dicer::zarr
