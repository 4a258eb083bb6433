// The conventions by which a first page's ImageDescription arranges the pages.
#pragma once

#include "formats/tiff/tiff_stack.h"

namespace dicer::tiff {

// Each of these rearranges a plain stack if the text is of its kind, and returns whether it is.
bool apply_imagej(TiffStack& stack, const TiffFile& file, const std::string& text);
bool apply_shaped(TiffStack& stack, const std::string& text);

// Gives a stack the shape that its description states, if the file holds just that many planes.
bool reshape_stack(TiffStack& stack, const Shape& shape, std::vector<Axis> axes);

// Pixel sizes from the resolution tags.
void read_resolution(TiffStack& stack, const TiffFile& file, std::string_view y_unit,
                     std::string_view x_unit);

} // namespace dicer::tiff
