// What `info` says of a plate.
#pragma once

#include "core/dataset/json.h"
#include "core/dataset/plate/plate.h"

#include <string>

namespace dicer {

// Its counts and acquisitions, and a grid with the number of fields in each well.
std::string plate_map_text(const Plate& plate);
Json plate_map_json(const Plate& plate);

} // namespace dicer
