#pragma once

#include "formats/tiff/tiff_stack.h"

#include <pugixml.hpp>

#include <vector>

namespace dicer::tiff {

// Makes the stage's position at an image's first plane the translations of its axes. What has no
// calibrated axis or no unit of length stays in its orientation. `label` is its StageLabel, if any.
void read_stage_position(TiffStack& stack, const std::vector<pugi::xml_node>& planes,
                         pugi::xml_node label);

} // namespace dicer::tiff
