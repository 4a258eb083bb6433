// The conventions by which a first page's ImageDescription arranges the pages.
#pragma once

#include "formats/tiff/page_tags.h"
#include "formats/tiff/tiff_stack.h"

namespace dicer::tiff {

// Each of these rearranges a plain stack if the text is of its kind, and returns whether it is.
bool apply_imagej(TiffStack& stack, const PageTags& page, const std::string& text);
bool apply_shaped(TiffStack& stack, const std::string& text);

// Pixel sizes from the resolution tags, unless they are a screen's or a printer's.
void read_plain_resolution(TiffStack& stack, const PageTags& page);

} // namespace dicer::tiff
