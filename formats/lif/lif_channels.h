#pragma once

#include <pugixml.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace dicer::lif {

struct Channel {
    int64_t offset = 0; // of its first sample, within the image's block
    int64_t bits = 0;   // that are significant
    int64_t data_type = 0;
    int64_t sample = 0; // 1, 2 and 3 are the red, green and blue of a colour camera
    std::string name;
    std::string colour;
};

// Of an `Image` node, in the order of their offsets.
std::vector<Channel> read_channels(const pugi::xml_node& image);

// An attribute that is a whole number from 0 up; -1 if it is anything else.
int64_t count_attribute(const pugi::xml_node& node, const char* name);
// The settings of the microscope, whether confocal or with a camera.
pugi::xml_node main_setting(const pugi::xml_node& image);

} // namespace dicer::lif
