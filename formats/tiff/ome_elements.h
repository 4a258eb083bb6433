// Finds the elements of OME-XML by their local names: writers choose their own namespace prefix.
#pragma once

#include <pugixml.hpp>

#include <string_view>
#include <vector>

namespace dicer::tiff {

inline std::vector<pugi::xml_node> children(pugi::xml_node parent, std::string_view name) {
    std::vector<pugi::xml_node> found;
    for (const pugi::xml_node child : parent.children()) {
        const std::string_view full = child.name();
        if (full.substr(full.find(':') + 1) == name) {
            found.push_back(child);
        }
    }
    return found;
}

inline pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
    const auto found = children(parent, name);
    return found.empty() ? pugi::xml_node() : found[0];
}

} // namespace dicer::tiff
