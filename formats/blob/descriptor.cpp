#include "formats/blob/descriptor.h"

#include "core/array/text.h"
#include "core/dataset/json.h"
#include "core/store/files.h"

namespace dicer::blob {
namespace {

using Form = BlobLayout::Kind;

constexpr std::string_view format_name = "dicer-blob";

const char* parameter_key(Form kind) {
    return kind == Form::strided ? "strides" : kind == Form::chunked ? "chunk" : nullptr;
}

bool is_descriptor(const Path& path) {
    if (bare_name(path).extension() != ".json" || !is_file(path)) {
        return false;
    }
    const File file = open_input_file(path);
    return file.head(64).find('{') != std::string::npos &&
           file.head(max_metadata_bytes).find(format_name) != std::string::npos;
}

Json read_descriptor_json(const Path& path) {
    return parse_json(open_input_file(path).head(max_metadata_bytes));
}

Json level_json(const BlobLevel& level, const ElementType& type) {
    Json json{{"shape", level.shape},
              {"layout", layout_name(level.layout.kind)},
              {"slots", slot_count(level.layout, level.shape, type)},
              {"offset", level.offset}};
    if (const char* key = parameter_key(level.layout.kind)) {
        json[key] = level.layout.parameters;
    }
    if (is_union(type)) {
        json["selector_offset"] = level.selector_offset;
    }
    return json;
}

BlobLevel parse_level(const Json& json, const Json& shape, const Blob& blob) {
    const std::string name = json.at("layout");
    BlobLevel level{make_array_info(json_shape(shape, "shape", 0), blob.info.type).shape,
                    name == "strided" ? BlobLayout{Form::strided} : parse_blob_layout(name),
                    json_count(json.at("offset"), "offset", 0)};
    if (const char* key = parameter_key(level.layout.kind)) {
        level.layout.parameters = json_shape(json.at(key), key, 1);
    }
    const ElementType& type = blob.info.type;
    const int64_t slots = slot_count(level.layout, level.shape, type);
    int64_t end = level.offset + checked_product(slots, slot_bytes(type));
    if (is_union(type)) {
        level.selector_offset = json_count(json.at("selector_offset"), "selector_offset", 0);
        end = std::max(end, level.selector_offset + slots);
    }
    if (end > blob.storage_bytes || level.shape.size() != blob.info.rank()) {
        damaged("shape {} as {} does not fit the storage: it would end at byte {} of {}",
                to_text(level.shape), layout_text(level.layout), end, blob.storage_bytes);
    }
    return level;
}

std::vector<Range> parse_window(const Json& window, const Shape& shown, const Shape& stored) {
    const Shape start = json_shape(window.at("start"), "start", 0);
    const Shape step = json_shape(window.at("step"), "step", 1);
    std::vector<Range> ranges;
    for (size_t d = 0; d < shown.size(); ++d) {
        if (start.size() != shown.size() || step.size() != shown.size() ||
            start[d] + checked_product(shown[d] - 1, step[d]) >= stored[d]) {
            damaged("its window does not lie within shape {}", to_text(stored));
        }
        ranges.push_back({start[d], step[d], shown[d]});
    }
    return ranges;
}

Blob interpret(const Json& json) {
    if (json.at("format") != format_name) {
        damaged("it is not a blob's descriptor");
    }
    if (json_count(json.at("version"), "version", 1) > blob_version) {
        fail("a later release of dicer wrote this (descriptor version {}); upgrade to read it",
             json.at("version").dump());
    }
    const ElementType type = parse_type(json.at("dtype").get<std::string>()).type;
    const Json& view = member(json, "view");
    Blob blob{.storage = json.at("storage").get<std::string>(),
              .storage_bytes = json_count(json.at("storage_bytes"), "storage_bytes", 0),
              .info = make_array_info(json_shape(json.at("shape"), "shape", 0), type),
              .big_endian = json.value("byte_order", "little") == "big",
              .fill =
                  is_union(type) ? zero_value(type) : parse_value(json.value("fill", "0"), type),
              .is_view = !view.is_null(),
              .is_sliced = member(view, "sliced") == true};
    read_axes_json(member(json, "axes"), blob.info.axes);
    for (Axis& axis : blob.info.axes) {
        axis.guessed = axis.guessed || json.value("axes_guessed", false);
    }
    set_channels(blob.info, json.value("channels", std::vector<std::string>{}));
    set_colours(blob.info, json.value("colours", std::vector<std::string>{}));
    const Json& window = member(view, "window");
    blob.levels = {parse_level(json, (window.is_null() ? json : window).at("shape"), blob)};
    if (!window.is_null()) {
        blob.window = parse_window(window, blob.info.shape, blob.levels[0].shape);
    }
    if (const Json& pyramid = member(json, "pyramid"); !pyramid.is_null()) {
        blob.pyramid = parse_pyramid(pyramid, blob.info);
        for (size_t n = 0; n < blob.pyramid.factors.size(); ++n) {
            const Json& level = pyramid.at("levels").at(n);
            blob.levels.push_back(parse_level(level, level.at("shape"), blob));
        }
    }
    return blob;
}

} // namespace

Path descriptor_path(const Path& path) {
    if (is_url(path)) {
        return is_descriptor(path) ? path : with_query_of(path, bare_name(path).string() + ".json");
    }
    // The other file lies beside the real one, not beside a link to it.
    Path real = is_symlink(path) ? path.parent_path() / read_symlink(path) : path;
    if (is_descriptor(real)) {
        return real;
    }
    const Path near = path.string() + ".json";
    return is_file(near) ? near : Path(real.string() + ".json");
}

bool is_view(const Path& path) {
    return is_descriptor(path) &&
           reading_json(path.string(), [&] { return read_descriptor_json(path).contains("view"); });
}

bool has_descriptor(const Path& path) {
    // A view called NAME.json says nothing about a file called NAME.
    const Path own = descriptor_path(path);
    return is_descriptor(own) && (bare_name(path).extension() == ".json" || !is_view(own));
}

Blob read_descriptor(const Path& path) {
    const Path own = descriptor_path(path);
    Blob blob = reading_json(own.string(), [&] { return interpret(read_descriptor_json(own)); });
    // The two files of a blob may have been renamed together.
    const Path twin = with_ending(own, "");
    blob.storage = !blob.is_view && is_file(twin) ? twin : beside(own, blob.storage);
    if (!is_file(blob.storage)) {
        damaged("{}: its storage {} is missing", own.string(), blob.storage.string());
    }
    if (const int64_t size = open_input_file(blob.storage).size(); size != blob.storage_bytes) {
        damaged("{} is truncated or was replaced: it has {} bytes, and {} describes {}",
                blob.storage.string(), size, own.string(), blob.storage_bytes);
    }
    return blob;
}

std::string descriptor_text(const Blob& blob, const Path& storage) {
    const ElementType& type = blob.info.type;
    Json json = level_json(blob.levels[0], type);
    json.update({{"format", format_name},
                 {"version", blob_version},
                 {"storage", storage.string()},
                 {"storage_bytes", blob.storage_bytes},
                 {"dtype", type_name(type)},
                 {"slot_bytes", slot_bytes(type)},
                 {"byte_order", blob.big_endian ? "big" : "little"},
                 {"shape", blob.info.shape},
                 {"axes", axes_json(blob.info.axes)},
                 {"axes_guessed", std::ranges::all_of(blob.info.axes, &Axis::guessed)},
                 {"channels", blob.info.channels}});
    if (!blob.info.colours.empty()) {
        json["colours"] = blob.info.colours;
    }
    if (blob.is_view) {
        json["view"] = {{"sliced", blob.is_sliced}};
    } else if (!is_union(type)) {
        json["fill"] = value_text(blob.fill, type);
    }
    for (const Range& range : blob.window) {
        Json& window = json["view"]["window"];
        window["shape"] = blob.levels[0].shape;
        window["start"].push_back(range.start);
        window["step"].push_back(range.step);
    }
    if (blob.levels.size() > 1) {
        json["pyramid"] = pyramid_json(blob.pyramid);
    }
    for (size_t n = 1; n < blob.levels.size(); ++n) {
        json["pyramid"]["levels"].push_back(level_json(blob.levels[n], type));
    }
    return json_text(json);
}

std::string added_to_descriptor(const Path& path) {
    const Path own = descriptor_path(path);
    if (!is_descriptor(own)) {
        return "";
    }
    try {
        return reading_json(own.string(), [&]() -> std::string {
            const Json found = read_descriptor_json(own);
            const Json written = parse_json(descriptor_text(interpret(found), ""));
            for (const auto& [key, value] : found.items()) {
                if (!written.contains(key)) {
                    return fmt::format("the key {} in {}", key, own.string());
                }
            }
            return "";
        });
    } catch (const Damage&) {
        return ""; // a damaged output is worth replacing
    }
}

void assign_offsets(Blob& blob, int64_t start) {
    const ElementType& type = blob.info.type;
    const auto place = [&](int64_t BlobLevel::*offset, int64_t bytes) {
        for (BlobLevel& level : blob.levels) {
            level.*offset = start;
            start += checked_product(slot_count(level.layout, level.shape, type), bytes);
        }
    };
    place(&BlobLevel::offset, slot_bytes(type));
    place(&BlobLevel::selector_offset, is_union(type) ? 1 : 0);
    blob.storage_bytes = start;
}

ArrayInfo level_info(const Blob& blob, size_t level) {
    ArrayInfo info = blob.info;
    const std::vector<double> factors = level_factors(blob.pyramid, info.rank(), level);
    for (size_t d = 0; d < info.rank() && level > 0; ++d) {
        info.shape[d] = blob.levels[level].shape[d];
        calibrate_signed(info.axes[d], info.axes[d].scale.value_or(0) * factors[d],
                         std::string(info.axes[d].unit));
    }
    return info;
}

} // namespace dicer::blob
