#include "formats/czi/czi_xml.h"

#include "core/array/text.h"
#include "core/dataset/plate/well_names.h"

#include <pugixml.hpp>

#include <algorithm>

namespace dicer::czi {
namespace {

std::optional<double> number_at(pugi::xml_node node, const char* path) {
    return to_finite(node.first_element_by_path(path).text().get());
}

// Twelve digits leave out the noise that the change of unit brings.
double in_micrometres(double metres) { return rounded_to_digits(metres * 1e6, 12); }

// From #RRGGBB or #AARRGGBB.
std::string colour_of(pugi::xml_node node) {
    constexpr size_t digits = 6;
    const std::string_view text = trimmed(node.child_value("Color"));
    return text.size() > digits ? std::string(text.substr(text.size() - digits)) : "";
}

std::vector<ChannelFacts> channels_of(pugi::xml_node acquired, pugi::xml_node displayed) {
    std::vector<ChannelFacts> channels;
    for (const pugi::xml_node node : acquired.children("Channel")) {
        channels.push_back({.name = node.attribute("Name").as_string(node.child_value("Fluor")),
                            .colour = colour_of(node)});
    }
    size_t number = 0;
    for (const pugi::xml_node node : displayed.children("Channel")) {
        channels.resize(std::max(channels.size(), number + 1));
        ChannelFacts& facts = channels[number++];
        if (facts.name.empty()) {
            facts.name = node.attribute("Name").value();
        }
        if (const std::string shown = colour_of(node); !shown.empty()) {
            facts.colour = shown;
        }
    }
    return channels;
}

SceneFacts scene_of(pugi::xml_node node) {
    const pugi::xml_node visited = node.first_element_by_path("Positions/Position");
    SceneFacts facts{.name = node.attribute("Name").value(),
                     .well = parse_well(node.child("Shape").attribute("Name").value()).value_or(""),
                     .visited = {.x = to_finite(visited.attribute("X").value()),
                                 .y = to_finite(visited.attribute("Y").value())}};
    if (const auto centre = split(node.child_value("CenterPosition"), ','); centre.size() == 2) {
        facts.centre = {.x = to_finite(centre[0]), .y = to_finite(centre[1])};
    }
    return facts;
}

void read_steps(pugi::xml_node metadata, pugi::xml_node dimensions, DocumentFacts& facts) {
    const pugi::xml_node items = metadata.first_element_by_path("Scaling/Items");
    for (const auto& [d, id] : {std::pair(column, "X"), {row, "Y"}, {depth, "Z"}}) {
        const pugi::xml_node distance = items.find_child_by_attribute("Distance", "Id", id);
        facts.steps.at(d) = in_micrometres(number_at(distance, "Value").value_or(0));
    }
    if (facts.steps[depth] == 0) {
        facts.steps[depth] = number_at(dimensions, "Z/Positions/Interval/Increment").value_or(0);
    }
    facts.steps[time_point] = number_at(dimensions, "T/Positions/Interval/Increment").value_or(0);
    const pugi::xml_node offsets = dimensions.first_element_by_path("T/Positions/List/Offsets");
    for (const std::string& word : split(offsets.text().get(), ' ')) {
        if (const auto seconds = to_finite(word)) {
            facts.times.push_back(*seconds);
        }
    }
}

} // namespace

std::optional<DocumentFacts> read_document_facts(const std::string& xml) {
    pugi::xml_document document;
    if (!document.load_string(xml.c_str())) {
        return std::nullopt;
    }
    const pugi::xml_node metadata = document.document_element().child("Metadata");
    const pugi::xml_node image = metadata.first_element_by_path("Information/Image");
    const pugi::xml_node dimensions = image.child("Dimensions");
    DocumentFacts facts{.first_depth = number_at(dimensions, "Z/StartPosition"),
                        .channels =
                            channels_of(dimensions.child("Channels"),
                                        metadata.first_element_by_path("DisplaySetting/Channels"))};
    for (size_t d = 0; d < dimension_letters.size(); ++d) {
        const std::string name = fmt::format("Size{}", dimension_letters[d]);
        facts.sizes.at(d) =
            std::max(0, to_number<int32_t>(image.child_value(name.c_str())).value_or(0));
    }
    read_steps(metadata, dimensions, facts);
    for (const pugi::xml_node node :
         dimensions.first_element_by_path("S/Scenes").children("Scene")) {
        const auto next = static_cast<int32_t>(facts.scenes.size());
        facts.scenes.emplace(node.attribute("Index").as_int(next), scene_of(node));
    }
    return facts;
}

StagePosition read_stage_position(const std::string& xml) {
    pugi::xml_document document;
    document.load_string(xml.c_str());
    const pugi::xml_node tags = document.document_element().child("Tags");
    StagePosition position{.x = number_at(tags, "StageXPosition"),
                           .y = number_at(tags, "StageYPosition"),
                           .z = number_at(tags, "FocusPosition")};
    // The camera may read out only a part of its field.
    if (position.x && position.y) {
        *position.x += number_at(tags, "RoiCenterOffsetX").value_or(0);
        *position.y += number_at(tags, "RoiCenterOffsetY").value_or(0);
    }
    return position;
}

bool says_nothing(const std::string& xml) {
    pugi::xml_document document;
    if (!document.load_string(xml.c_str())) {
        return xml.find_first_not_of('\0') == std::string::npos;
    }
    const auto children = document.document_element().children();
    return std::all_of(children.begin(), children.end(), [](const pugi::xml_node& node) {
        return std::string_view(node.name()) == "AttachmentSchema" ||
               (node.type() == pugi::node_element && node.first_child().empty() &&
                node.first_attribute().empty());
    });
}

} // namespace dicer::czi
