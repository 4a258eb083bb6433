// Finds the array or the OME-Zarr image that the user means within a store.
#include "core/array/text.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>

namespace dicer {
namespace {

using StorePtr = std::shared_ptr<const Store>;

constexpr int max_group_depth = 16;

Json read_node(const Store& store, const std::string& path) {
    return read_json(store, join_keys(path, "zarr.json"));
}

bool is_array(const Json& node) { return member(node, "node_type") == "array"; }

const Json& ome_of(const Json& node) { return member(member(node, "attributes"), "ome"); }

bool is_image(const Json& node) { return !member(ome_of(node), "multiscales").empty(); }

const Json& union_members(const Json& node) {
    return member(member(node, "attributes"), "union_members");
}

// Whether a node reads as one array.
bool is_readable(const Json& node) {
    return is_array(node) || is_image(node) || union_members(node).is_array();
}

std::string checked_key(const std::string& path) {
    std::string key;
    for (const std::string& part : split(path, '/')) {
        if (part == "..") {
            fail("the path '{}' leads out of the store", path);
        }
        key = join_keys(key, part == "." ? "" : part);
    }
    return key;
}

std::vector<std::string> level_paths(const std::string& group, const Json& node) {
    std::vector<std::string> paths;
    for (const Json& dataset : ome_of(node).at("multiscales").at(0).at("datasets")) {
        paths.push_back(join_keys(group, checked_key(dataset.at("path"))));
    }
    return paths;
}

// Lists the images below `group`, and the arrays that are no level of one.
void find_arrays(const Store& store, const std::string& group, const Json& node, int depth,
                 std::vector<std::string>& found) {
    const auto levels = is_image(node) ? level_paths(group, node) : std::vector<std::string>{};
    for (const std::string& name : store.folders(group)) {
        const std::string path = join_keys(group, name);
        if (name.starts_with('.') || std::ranges::count(levels, path) > 0) {
            continue;
        }
        const Json child = read_node(store, path);
        if (is_readable(child)) {
            found.push_back(path);
        }
        if (!child.is_null() && !is_array(child) && union_members(child).is_null() &&
            depth < max_group_depth) {
            find_arrays(store, path, child, depth + 1, found);
        }
    }
}

// `otherwise` for each axis if the list has no such transformation.
std::vector<double> transformation(const Json& owner, const char* kind, size_t rank,
                                   double otherwise) {
    for (const Json& step : member(owner, "coordinateTransformations")) {
        if (step.at("type") == kind && step.contains(kind)) {
            if (step.at(kind).size() != rank) {
                damaged("a {} does not have one value for each axis", kind);
            }
            return step.at(kind);
        }
    }
    return std::vector<double>(rank, otherwise); // NOLINT(modernize-return-braced-init-list)
}

void apply_calibration(ArrayInfo& info, const Json& ome, size_t level) {
    const Json& image = ome.at("multiscales").at(0);
    const Json& axes = image.at("axes");
    std::vector<std::string> names;
    for (const Json& axis : axes) {
        names.push_back(axis.at("name"));
    }
    if (!name_axes(info.axes, names)) {
        damaged("the axes {} do not fit an array of shape {}", join(names), to_text(info.shape));
    }
    const auto scale = transformation(image.at("datasets").at(level), "scale", info.rank(), 1);
    const auto overall = transformation(image, "scale", info.rank(), 1);
    const auto shift =
        transformation(image.at("datasets").at(level), "translation", info.rank(), 0);
    const auto overall_shift = transformation(image, "translation", info.rank(), 0);
    info.is_labels = ome.contains("image-label");
    for (size_t d = 0; d < info.rank(); ++d) {
        info.axes[d].translation = shift[d] * overall[d] + overall_shift[d];
        const Json& unit = member(axes.at(d), "unit");
        // The format has no way to say "unknown" but a scale of 1 with no unit.
        if (unit.is_string() || scale[d] * overall[d] != 1) {
            calibrate(info.axes[d], scale[d] * overall[d],
                      unit.is_string() ? unit.get<std::string>() : "");
        }
    }
    std::vector<std::string> channels;
    for (const Json& channel : member(member(ome, "omero"), "channels")) {
        const Json& label = member(channel, "label");
        channels.push_back(label.is_string() ? label.get<std::string>() : "");
    }
    set_channels(info, channels);
}

// A coarser level must lie where dicer's rule puts it, or viewers draw it in the wrong place.
void check_placement(ZarrImage& image, const Json& datasets, const Pyramid& rule) {
    const size_t rank = image.levels[0].info.rank();
    const auto full = transformation(datasets.at(0), "scale", rank, 1);
    const auto origin = transformation(datasets.at(0), "translation", rank, 0);
    for (size_t n = 0; n < std::min(datasets.size(), rule.level_count()); ++n) {
        const auto scale = transformation(datasets.at(n), "scale", rank, 1);
        const auto shift = transformation(datasets.at(n), "translation", rank, 0);
        const auto factors = level_factors(rule, rank, n);
        for (size_t d = 0; d < rank; ++d) {
            const double expected = rule.method == Method::nearest ? 0 : (scale[d] - full[d]) / 2;
            if (scale[d] != full[d] * factors[d] || shift[d] != origin[d] + expected) {
                image.metadata_faults.push_back(fmt::format(
                    "the scale or translation of level {} does not follow from level 0's", n));
                break;
            }
        }
    }
}

void check_description(ZarrImage& image, const Json& ome) {
    const Json& multiscale = ome.at("multiscales").at(0);
    if (!member(ome, "version").is_string()) {
        image.metadata_faults.emplace_back("its OME metadata states no version");
    }
    if (!image.rule) {
        return;
    }
    if (member(multiscale, "type") != method_name(image.rule->method)) {
        image.metadata_faults.emplace_back("its multiscales type is not the recorded method");
    }
    for (const Json& axis : multiscale.at("axes")) {
        if (member(axis, "type") != ome_axis_type({axis.at("name")})) {
            image.metadata_faults.push_back(
                fmt::format("its axis {} has the wrong type", axis.at("name").dump()));
        }
    }
}

ZarrImage read_multiscale(const StorePtr& store, const std::string& group, const Json& node) {
    const std::string name = store->name(join_keys(group, "zarr.json"));
    ZarrImage image{.description = {.format = "ome-zarr"}};
    for (const std::string& path : reading_json(name, [&] { return level_paths(group, node); })) {
        image.levels.push_back(read_zarr_array(store, path));
    }
    reading_json(name, [&] {
        if (image.levels.empty()) {
            damaged("the image has no levels");
        }
        for (size_t n = 0; n < image.levels.size(); ++n) {
            ArrayInfo& info = image.levels[n].info;
            const std::vector<Axis> own = info.axes;
            apply_calibration(info, ome_of(node), n);
            if (!own[0].guessed && axis_names(own) != axis_names(info.axes)) {
                image.metadata_faults.push_back(
                    fmt::format("the dimension_names of level {} are not the image's axes", n));
            }
            image.description.levels.push_back(info.shape);
        }
        if (const Json& record = dicer_record(node.at("attributes")); !record.is_null()) {
            image.rule = parse_pyramid(record, image.levels[0].info);
            check_placement(image, ome_of(node).at("multiscales").at(0).at("datasets"),
                            *image.rule);
        }
        check_description(image, ome_of(node));
    });
    return image;
}

ZarrImage read_union(const StorePtr& store, const std::string& group, const Json& node) {
    ZarrImage image{{.format = "zarr"}, {read_zarr_array(store, join_keys(group, "tags"))}};
    const ArrayInfo& tags = image.levels[0].info;
    reading_json(store->name(group), [&] {
        dicer_record(node.at("attributes"));
        if (!is_integer(tags.type) || union_members(node).size() > max_members) {
            damaged("its tags are not integers, or it has more than {} members", max_members);
        }
        for (const Json& name : union_members(node)) {
            const Member member = parse_member(name.get<std::string>());
            image.alternatives.push_back({{member}});
            if (member.bytes() == 0) {
                continue;
            }
            image.alternatives.back().input = image.members.size();
            image.members.push_back(read_zarr_array(store, join_keys(group, name)));
            Shape shape = tags.shape;
            shape.resize(shape.size() + (member.count > 0 ? 1 : 0), member.count);
            if (const ArrayInfo& info = image.members.back().info;
                info.shape != shape || info.type != part_type(member)) {
                damaged("its member {} is {} of {}, and should be {} of {}", member.name,
                        to_text(info.shape), type_name(info.type), to_text(shape),
                        type_name(part_type(member)));
            }
        }
    });
    return image;
}

} // namespace

ZarrImage read_zarr_image(const StorePtr& store, const OpenOptions& options) {
    const Json root = read_node(*store, "");
    std::vector<std::string> arrays;
    if (!is_array(root) && union_members(root).is_null()) {
        reading_json(store->name(""), [&] { find_arrays(*store, "", root, 0, arrays); });
    }
    std::string path = checked_key(options.array);
    Json node = read_node(*store, path);
    if (!is_readable(node)) {
        path = arrays[choose_array(store->name(""), "zarr", arrays, path)];
        node = read_node(*store, path);
    }
    ZarrImage image = is_array(node)
                          ? ZarrImage{{.format = "zarr"}, {parse_zarr_array(store, path, node)}}
                      : is_image(node) ? read_multiscale(store, path, node)
                                       : read_union(store, path, node);
    image.level = choose_level(options, image.levels.size());
    const ZarrArray& array = image.levels[image.level];
    Description& description = image.description;
    description.info = array.info;
    description.chunk = array.chunk;
    description.shard = array.sharding ? array.sharding->shape : Shape{};
    description.codec = array.codec;
    description.arrays = arrays;
    note_other_arrays(description, path);
    if (union_members(root).is_array() && !path.empty()) {
        description.not_covered.emplace_back("the rest of the union");
    }
    if (is_image(root) && !path.empty() && path != level_paths("", root).at(0)) {
        description.not_covered.emplace_back("the image at the root");
    }
    return image;
}

} // namespace dicer
