#include "formats/lif/lif_channels.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace dicer::lif {
namespace {

using Names = std::vector<std::string>;

std::string colour_of_table(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 8> tables{{
        {"red", "FF0000"},
        {"green", "00FF00"},
        {"blue", "0000FF"},
        {"cyan", "00FFFF"},
        {"magenta", "FF00FF"},
        {"yellow", "FFFF00"},
        {"gray", "FFFFFF"},
        {"grey", "FFFFFF"},
    }};
    const std::string lower = lower_case(name);
    const auto* found =
        std::ranges::find_if(tables, [&](const auto& table) { return table.first == lower; });
    return found == tables.end() ? "" : std::string(found->second);
}

std::string own_dye(const pugi::xml_node& channel) {
    for (const pugi::xml_node& property : channel.children("ChannelProperty")) {
        if (std::string_view(property.child_value("Key")) == "DyeName") {
            return property.child_value("Value");
        }
    }
    return "";
}

pugi::xml_node hardware_of(const pugi::xml_node& image) {
    return image.find_child_by_attribute("Attachment", "Name", "HardwareSetting");
}

// A detector that is on gives a channel, named for the dye of its band or else for itself. A step
// of a sequence may leave the bands to the main setting.
void add_detectors(Names& names, const pugi::xml_node& setting, const pugi::xml_node& main) {
    for (const pugi::xml_node& detector : setting.child("DetectorList").children("Detector")) {
        if (!detector.attribute("IsActive").as_bool()) {
            continue;
        }
        const pugi::xml_node bands =
            (setting.child("Spectro").empty() ? main : setting).child("Spectro");
        const std::string dye = bands
                                    .find_child_by_attribute("MultiBand", "Channel",
                                                             detector.attribute("Channel").value())
                                    .attribute("DyeName")
                                    .value();
        names.push_back(dye.empty() ? detector.attribute("Name").value() : dye);
    }
}

void add_camera_channels(Names& names, const pugi::xml_node& setting) {
    for (const pugi::xml_node& channel :
         setting.child("WideFieldChannelConfigurator").children("WideFieldChannelInfo")) {
        std::string name;
        for (const char* key : {"UserDefName", "FluoCubeName", "ContrastingMethodName"}) {
            if (name.empty() || name == "None") {
                name = channel.attribute(key).value();
            }
        }
        names.push_back(name);
    }
}

// Empty unless the settings account for exactly this many channels.
Names names_in_settings(const pugi::xml_node& image, size_t count) {
    const pugi::xml_node main = main_setting(image);
    Names in_sequence;
    for (const pugi::xml_node& step :
         hardware_of(image).child("LDM_Block_Sequential").child("LDM_Block_Sequential_List")) {
        add_detectors(in_sequence, step, main);
        add_camera_channels(in_sequence, step);
    }
    if (in_sequence.size() == count) {
        return in_sequence;
    }
    Names at_once;
    add_detectors(at_once, main, main);
    add_camera_channels(at_once, main);
    return at_once.size() == count ? at_once : Names{};
}

} // namespace

int64_t count_attribute(const pugi::xml_node& node, const char* name) {
    const int64_t value = to_number<int64_t>(node.attribute(name).as_string("0")).value_or(-1);
    return value >= 0 && value <= max_array_bytes ? value : -1;
}

pugi::xml_node main_setting(const pugi::xml_node& image) {
    const pugi::xml_node confocal = hardware_of(image).child("ATLConfocalSettingDefinition");
    return confocal.empty() ? hardware_of(image).child("ATLCameraSettingDefinition") : confocal;
}

std::vector<Channel> read_channels(const pugi::xml_node& image) {
    std::vector<Channel> channels;
    for (const pugi::xml_node& node :
         image.child("ImageDescription").child("Channels").children("ChannelDescription")) {
        channels.push_back({.offset = count_attribute(node, "BytesInc"),
                            .bits = count_attribute(node, "Resolution"),
                            .data_type = count_attribute(node, "DataType"),
                            .sample = count_attribute(node, "ChannelTag"),
                            .name = own_dye(node),
                            .colour = colour_of_table(node.attribute("LUTName").value())});
    }
    const Names names = names_in_settings(image, channels.size());
    for (size_t n = 0; n < names.size(); ++n) {
        if (channels[n].name.empty()) {
            channels[n].name = names[n];
        }
    }
    std::ranges::stable_sort(channels, {}, &Channel::offset);
    return channels;
}

} // namespace dicer::lif
