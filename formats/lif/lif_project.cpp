#include "formats/lif/lif_project.h"

#include "core/array/text.h"
#include "core/dataset/metadata_tree.h"

#include <algorithm>
#include <sstream>
#include <utility>

namespace dicer::lif {
namespace {

constexpr size_t longest_path = 1024;

double real_attribute(const pugi::xml_node& node, const char* name) {
    return to_finite(node.attribute(name).value()).value_or(0);
}

void read_places(const pugi::xml_node& node, ImageElement& image) {
    pugi::xml_node scan = node.find_child_by_attribute("Attachment", "Name", "TileScanInfo");
    for (const pugi::xml_node& tile : scan.children("Tile")) {
        image.places.push_back({real_attribute(tile, "PosX"), real_attribute(tile, "PosY")});
    }
    if (image.places.empty() && image.tile_count() == 1) {
        scan = main_setting(node);
        if (!scan.attribute("StagePosX").empty()) {
            image.places = {{real_attribute(scan, "StagePosX"), real_attribute(scan, "StagePosY")}};
        }
    }
    for (const char* turn : {"FlipX", "FlipY", "SwapXY"}) {
        if (scan.attribute(turn).as_bool()) {
            image.stage_turns[turn] = true;
        }
    }
}

ImageElement read_image_element(const pugi::xml_node& element, std::string path) {
    const pugi::xml_node node = element.child("Data").child("Image");
    const pugi::xml_node memory = element.child("Memory");
    ImageElement image{.path = std::move(path),
                       .block_id = memory.attribute("MemoryBlockID").value(),
                       .is_empty = count_attribute(memory, "Size") == 0,
                       .channels = read_channels(node)};
    for (const pugi::xml_node& dimension :
         node.child("ImageDescription").child("Dimensions").children("DimensionDescription")) {
        image.dimensions.push_back({.id = count_attribute(dimension, "DimID"),
                                    .count = count_attribute(dimension, "NumberOfElements"),
                                    .stride = count_attribute(dimension, "BytesInc"),
                                    .origin = real_attribute(dimension, "Origin"),
                                    .length = real_attribute(dimension, "Length"),
                                    .unit = dimension.attribute("Unit").value()});
    }
    read_places(node, image);
    return image;
}

struct ElementWalk {
    bool with_image_xml = false;
    Project project;

    void add_children(const pugi::xml_node& parent, const std::string& folder, int depth) {
        check_tree_depth(depth);
        for (const pugi::xml_node& element : parent.children("Element")) {
            const std::string path =
                valid_utf8((folder + element.attribute("Name").value()).substr(0, longest_path));
            add_element(element, path);
            // The outermost one of a project is named like the file.
            add_children(element.child("Children"), depth == 0 ? "" : path + "/", depth + 1);
        }
    }

    void add_element(const pugi::xml_node& element, const std::string& path) {
        const pugi::xml_node data = element.child("Data");
        const pugi::xml_node memory = element.child("Memory");
        if (!data.child("Image").empty()) {
            project.images.push_back(read_image_element(element, path));
            if (with_image_xml) {
                std::ostringstream text;
                data.print(text, "", pugi::format_raw);
                project.images.back().xml = std::move(text).str();
            }
        } else if (count_attribute(memory, "Size") != 0) {
            project.others.push_back(
                {.path = path,
                 .block_id = memory.attribute("MemoryBlockID").value(),
                 .is_photon_list = !data.child("SingleMoleculeDetection").empty()});
        }
    }
};

} // namespace

int64_t ImageElement::tile_count() const {
    const auto tiles = std::ranges::find(dimensions, int64_t{tile_dimension}, &Dimension::id);
    return tiles == dimensions.end() ? 1 : std::max<int64_t>(1, tiles->count);
}

Project read_project(std::string& xml, bool with_image_xml) {
    pugi::xml_document document;
    if (const auto result = document.load_buffer_inplace(xml.data(), xml.size(),
                                                         pugi::parse_default, pugi::encoding_utf8);
        result.status != pugi::status_ok) {
        damaged("its XML header is damaged: {}", result.description());
    }
    const pugi::xml_node root = document.document_element();
    ElementWalk walk{.with_image_xml = with_image_xml,
                     .project = {.version = count_attribute(root, "Version")}};
    walk.add_children(root, "", 0);
    // A LIFEXT file, which LAS X keeps beside a project, lists its images under those of that.
    for (const pugi::xml_node& parent : root.children("ChildrenOf")) {
        walk.add_children(parent, "", 1);
    }
    return std::move(walk.project);
}

} // namespace dicer::lif
