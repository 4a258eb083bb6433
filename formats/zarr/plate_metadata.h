// The attributes of an OME-Zarr plate and of its wells, read and written.
#pragma once

#include "core/dataset/plate/plate.h"
#include "formats/zarr/zarr_tree.h"

#include <string>
#include <vector>

namespace dicer::zarr {

// In the record of a root that dicer wrote as a plate.
inline constexpr const char* plate_mark = "plate";

// The one at the root, if there is or should be one.
std::vector<Plate> read_plates(const ZarrTree& tree);

// `version` is Zarr's.
Json plate_json(const Plate& plate, int version);
Json well_json(const Well& well, int version);

// Whether it is the attribute of a plate or a well, and says no more than a `Plate` holds.
bool is_plate_map(const std::string& name, const Json& value);

} // namespace dicer::zarr
