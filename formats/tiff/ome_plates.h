// The plates of a screen in OME-XML.
#pragma once

#include "core/dataset/plate/plate.h"

#include <pugixml.hpp>

#include <vector>

namespace dicer::tiff {

// `entries` has one for each Image, and gets their wells and fields. With no Plate, the names of
// Micro-Manager's positions make one. What does not add up is a plate's fault, and no error.
std::vector<Plate> read_ome_plates(pugi::xml_node root, std::vector<Entry>& entries);

} // namespace dicer::tiff
