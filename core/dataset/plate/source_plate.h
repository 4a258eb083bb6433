// The plate that a source holds.
#pragma once

#include "core/dataset/container.h"
#include "core/dataset/plate/plate.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer {

bool names_any_well(const Container& container);

// Those that its format describes, or else the one that its entries' wells make. Each has a well.
std::vector<Plate> plates_in(const Container& container);

// Whether a plate is the best form for it: it has one, and most of its images are on that.
bool has_wells(const Container& container);

// The one that --plate takes, with names that OME-Zarr allows. Of several, `array` is its number or
// its name; otherwise that names one field, and there is no plate to take. Fails without wells.
std::optional<Plate> chosen_plate(const Container& container, const std::string& array);

// Its fields in the plate's order, each followed by its label images. Notes in the container what
// does not add up, and which images are in no well.
std::vector<Entry> arrays_on_plate(Container& container, const Plate& plate);

} // namespace dicer
