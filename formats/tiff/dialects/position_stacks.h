// Micro-Manager's own indices make the positions an axis, and a plate needs an image for each.
#pragma once

#include "formats/tiff/tiff_stack.h"

#include <vector>

namespace dicer::tiff {

// One for each position, with its label as the name. None if it is no stack of Micro-Manager's.
std::vector<TiffStack> position_stacks(const TiffStack& whole);

} // namespace dicer::tiff
