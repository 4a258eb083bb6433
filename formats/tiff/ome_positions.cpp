#include "formats/tiff/ome_positions.h"

#include "core/array/units.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace dicer::tiff {
namespace {

pugi::xml_node plane_at_depth(const std::vector<pugi::xml_node>& planes, int z) {
    const auto found = std::ranges::find_if(planes, [z](pugi::xml_node plane) {
        return plane.attribute("TheZ").as_int() == z && plane.attribute("TheC").as_int() == 0 &&
               plane.attribute("TheT").as_int() == 0;
    });
    return found == planes.end() ? pugi::xml_node() : *found;
}

// Before the schema had units, positions were in micrometres.
bool translate(Axis* axis, pugi::xml_node node, const std::string& name) {
    const auto from =
        unit_in_meters(standard_unit(node.attribute((name + "Unit").c_str()).as_string("um")));
    const auto to = axis != nullptr ? unit_in_meters(axis->unit) : std::nullopt;
    if (!from || !to) {
        return false;
    }
    const double position = node.attribute(name.c_str()).as_double() * (*from / *to);
    axis->translation = std::isfinite(position) ? position : 0;
    return std::isfinite(position);
}

} // namespace

void read_stage_position(TiffStack& stack, const std::vector<pugi::xml_node>& planes,
                         pugi::xml_node label) {
    pugi::xml_node first = plane_at_depth(planes, 0);
    const pugi::xml_attribute second_depth = plane_at_depth(planes, 1).attribute("PositionZ");
    // The step of z is positive, so a translation would put such a stack on the wrong side.
    const bool descends = !second_depth.empty() &&
                          second_depth.as_double() < first.attribute("PositionZ").as_double();
    const auto z = axis_with_role(stack.axes, 'z');
    Axis* depth = z && !descends && !first.empty() ? &stack.axes[*z] : nullptr;
    if (first.empty() && !planes.empty()) {
        first = planes[0];
    }
    for (const auto& [letter, axis] :
         {std::pair{"X", &stack.x}, std::pair{"Y", &stack.y}, std::pair{"Z", depth}}) {
        const std::string name = std::string("Position") + letter;
        const pugi::xml_attribute place = first.attribute(name.c_str());
        if (place.empty() && !label.attribute(letter).empty()) {
            translate(axis, label, letter);
        } else if (place.as_double() != 0 && !translate(axis, first, name)) {
            stack.orientation[name] = place.value();
        }
    }
}

} // namespace dicer::tiff
