// Finds the array or the OME-Zarr image that the user means within a store.
#include "core/array/text.h"
#include "formats/record.h"
#include "formats/zarr/ome_metadata.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>

namespace dicer {
namespace {

using StorePtr = std::shared_ptr<const Store>;

constexpr int max_group_depth = 16;

bool is_array(const Json& node) { return member(node, "node_type") == "array"; }

bool is_image(const Json& node) { return !member(ome_of(node), "multiscales").empty(); }

const Json& union_members(const Json& node) {
    return member(member(node, "attributes"), "union_members");
}

// Whether a node reads as one array.
bool is_readable(const Json& node) {
    return is_array(node) || is_image(node) || union_members(node).is_array();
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

ZarrImage read_union(const StorePtr& store, const std::string& group, const Json& node) {
    ZarrImage image{{.format = "zarr"}, {read_zarr_array(store, join_keys(group, "tags"))}};
    reading_json(store->name(group), [&] {
        dicer_record(node.at("attributes"));
        image.union_members = union_members(node).get<std::vector<std::string>>();
    });
    return image;
}

// What an array's calibration does not hold of its node's attributes.
void keep_attributes(Description& description, const Json& node) {
    Json attributes = member(node, "attributes");
    if (const Json& record = dicer_record(attributes); !record.is_null()) {
        keep_recorded_metadata(description, record);
        for (const char* own : {"dicer", "ome", "multiscales", "omero", "image-label",
                                "union_members", "_ARRAY_DIMENSIONS"}) {
            attributes.erase(own);
        }
    }
    keep_metadata(description, "attributes", std::move(attributes));
}

std::vector<std::string> list_arrays(const Store& store, const Json& root) {
    std::vector<std::string> arrays;
    if (is_array(root) || !union_members(root).is_null()) {
        return arrays;
    }
    reading_json(store.name(""), [&] {
        find_arrays(store, "", root, 0, arrays);
        for (const Json& path : member(dicer_record(member(root, "attributes")), "arrays")) {
            const std::string key = path;
            if (std::ranges::count(arrays, key) > 0) {
                continue;
            }
            if (!is_readable(read_node(store, checked_key(key)))) {
                damaged("its array {} is missing", key);
            }
            arrays.push_back(key); // of a store that cannot be listed
        }
    });
    return arrays;
}

// One image with its label images needs no choice.
std::string usual_array(const std::vector<std::string>& arrays) {
    const auto belongs = [&](const std::string& path) {
        return path == arrays[0] || path.starts_with(arrays[0] + "/labels/");
    };
    return !arrays.empty() && std::ranges::all_of(arrays, belongs) ? arrays[0] : "";
}

} // namespace

ZarrImage read_zarr_image(const StorePtr& store, const OpenOptions& options) {
    const Json root = read_node(*store, "");
    const auto arrays =
        options.lists_others ? list_arrays(*store, root) : std::vector<std::string>{};
    std::string path = checked_key(options.array);
    Json node = read_node(*store, path);
    if (root.is_null() && path.empty()) {
        damaged(
            "{} has no zarr.json, .zarray or .zgroup: it is no Zarr store, or an unfinished one",
            store->name(""));
    }
    if (!is_readable(node)) {
        path = arrays[choose_array(store->name(""), "zarr", arrays,
                                   path.empty() ? usual_array(arrays) : path)];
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
    if (is_image(root) && !arrays.empty()) {
        description.parts.insert(description.parts.begin(), "");
    }
    reading_json(store->name(path), [&] {
        keep_attributes(description,
                        image.union_members.empty() ? node : read_node(*store, array.path));
    });
    if (ome_of(root).contains("bioformats2raw.layout") &&
        !member(root, "attributes").contains("dicer")) {
        keep_metadata(description, "ome_xml",
                      store->text("OME/METADATA.ome.xml", max_metadata_bytes).value_or(""));
    }
    if (const Json& above = member(root, "attributes");
        !path.empty() && !above.empty() && !above.contains("dicer") && options.lists_others) {
        keep_metadata(description, "group_attributes", {{"/", above}});
    }
    if (array.is_unfinished) {
        description.not_covered.emplace_back("what a --live run has yet to write");
        description.notices.push_back(store->name("") +
                                      " is unfinished; reading what it has so far");
    }
    if (union_members(root).is_array() && !path.empty()) {
        description.not_covered.emplace_back("the rest of the union");
    }
    if (is_image(root) && !path.empty() && path != level_paths("", root).at(0)) {
        description.not_covered.emplace_back("the image at the root");
    }
    return image;
}

} // namespace dicer
