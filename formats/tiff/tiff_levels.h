// The smaller copies of a stack: in SubIFDs, or among the file's other pages.
#pragma once

#include "formats/tiff/tiff_stack.h"

#include <vector>

namespace dicer::tiff {

// Whether each side is the full one's at one scale of at most 1, however that was rounded.
bool has_proportions_of(int64_t width, int64_t height, const PixelFormat& full);

// Those of `pages` that have the stack's samples and proportions, by size, the largest first.
std::vector<TiffLevel> levels_among(const std::vector<TiffPage>& pages, const TiffStack& stack);

// Of the levels after the first.
std::vector<PixelFormat> level_formats(const TiffStack& stack);
void descend_to_level(TiffStack& stack, size_t level);
// Puts the level's pages and pixel size in place of the stack's.
void take_level(TiffStack& stack, TiffLevel level);

} // namespace dicer::tiff
