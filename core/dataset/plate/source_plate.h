// The plate that a source holds.
#pragma once

#include "core/dataset/container.h"
#include "core/dataset/plate/plate.h"

#include <string>
#include <vector>

namespace dicer {

// Those that its format describes, or else the one that its entries' wells make. Each has a well.
std::vector<Plate> plates_in(const Container& container);

// Whether a plate is the best form for it: it has one, and most of its images are on that.
bool has_wells(const Container& container);

// The one that --plate takes, with names that OME-Zarr allows. Of several, `choice` is its number
// or its name. Fails if there is none.
Plate chosen_plate(const Container& container, const std::string& choice);

} // namespace dicer
