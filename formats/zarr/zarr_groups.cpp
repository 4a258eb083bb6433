// Several arrays in one store.
#include "formats/tiff/ome_xml.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_format.h"
#include "formats/zarr/zarr_output.h"

#include <algorithm>
#include <map>
#include <set>

namespace dicer {
namespace {

using Groups = std::map<std::string, Json, std::greater<>>; // by path, the root last

// The last node to finish writes the groups, and the root records what it holds.
void add_groups(std::vector<ZarrNode>& nodes, Groups groups, const std::string& ome_xml) {
    for (const ZarrNode& node : nodes) {
        groups[""]["attributes"]["dicer"]["arrays"].push_back(node.path);
    }
    nodes.back().on_finish = [groups = std::move(groups), ome_xml](const Store& store) {
        if (!ome_xml.empty()) {
            store.put("OME/METADATA.ome.xml", bytes_of(ome_xml));
        }
        for (const auto& [path, group] : groups) {
            write_node(store, path, group);
        }
    };
}

// The position of "labels/" in the path of a label image that belongs to another.
std::optional<size_t> labels_at(const std::string& path) {
    const size_t at = ("/" + path).rfind("/labels/");
    return at == std::string::npos ? std::nullopt : std::optional(at);
}

// The bioformats2raw layout: images 0, 1, ..., each with its own label images.
std::vector<ZarrNode> image_nodes(const std::vector<OutputRequest>& requests) {
    std::vector<ZarrNode> nodes;
    std::vector<OmeImage> images;
    std::vector<std::string> series;
    std::map<std::string, size_t> by_source;
    std::map<std::string, std::vector<std::string>> labels;
    for (OutputRequest request : requests) {
        const auto at = labels_at(request.array);
        const auto owner =
            at ? by_source.find(request.array.substr(0, *at - (*at > 0 ? 1 : 0))) : by_source.end();
        std::string path = std::to_string(series.size());
        if (owner != by_source.end()) {
            const ZarrNode& image = nodes[owner->second];
            const std::string name = request.array.substr(*at + std::string_view("labels/").size());
            labels[image.path + "/labels"].push_back(name);
            path = image.path + "/labels/" + name;
            request.options.chunking.levels = std::to_string(image.target.levels.size());
        } else {
            by_source[request.array] = nodes.size();
            series.push_back(path);
            images.push_back({.name = request.info.name.empty() ? request.array : request.info.name,
                              .info = request.info});
        }
        nodes.push_back(concerning("array " + request.array, [&] { return image_node(request); }));
        nodes.back().path = path;
    }
    const int version = nodes[0].version;
    Groups groups{{"", ome_group_json(version, {{"bioformats2raw.layout", 3}})},
                  {"OME", ome_group_json(version, {{"series", series}})}};
    for (const auto& [path, names] : labels) {
        groups[path] = ome_group_json(version, {{"labels", names}});
    }
    const bool has_xml =
        std::ranges::all_of(images, [](const OmeImage& image) { return fits_ome_xml(image.info); });
    add_groups(nodes, groups, has_xml ? ome_xml(images) : "");
    return nodes;
}

std::vector<Output> outputs_of(const std::vector<ZarrNode>& nodes) {
    std::vector<Output> outputs;
    std::ranges::transform(nodes, std::back_inserter(outputs), zarr_output);
    return outputs;
}

} // namespace

std::vector<Output> prepare_zarr_group(const std::vector<OutputRequest>& requests) {
    std::vector<ZarrNode> nodes;
    Groups groups;
    for (const std::string& path : leaf_paths(array_names(requests))) {
        const OutputRequest& request = requests[nodes.size()];
        nodes.push_back(concerning("array " + request.array, [&] { return array_node(request); }));
        nodes.back().path = path;
        for (Path group = path; !group.empty();) {
            group = group.parent_path();
            groups[group] = group_json(nodes[0].version, Json::object());
        }
    }
    add_groups(nodes, groups, "");
    return outputs_of(nodes);
}

std::vector<Output> prepare_ome_zarr_images(const std::vector<OutputRequest>& requests) {
    return outputs_of(image_nodes(requests));
}

std::vector<Output> prepare_ozx_images(const std::vector<OutputRequest>& requests) {
    std::vector<Output> outputs;
    for (const ZarrNode& node : image_nodes(requests)) {
        outputs.push_back(zipped_output(node, outputs.size() + 1 == requests.size()));
    }
    return outputs;
}

} // namespace dicer
