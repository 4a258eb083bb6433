// What every scanner's file holds: an image, its levels, a thumbnail, and photographs of the slide.
#pragma once

#include "core/dataset/entry.h"
#include "formats/tiff/tiff_stack.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace dicer::tiff {

// The pages, as a dialect has sorted them.
struct Slide {
    TiffStack main;
    std::vector<TiffPage> reduced; // that are declared as levels, beside any in `main.levels`
    std::vector<TiffPage> thumbnails;
    std::map<std::string, TiffPage> photos; // "label", "macro" or "map"
};

struct SlidePart {
    Entry entry; // with no id yet
    TiffStack stack;
};

// The main image comes first. A level or thumbnail with other proportions is no part.
std::vector<SlidePart> slide_parts(Slide slide,
                                   const std::function<TiffStack(const TiffPage&)>& stack_of);

// Makes the main image's pages its focal planes. Their depths give the step, if they are even.
void stack_focal_planes(TiffStack& stack, const std::vector<double>& micrometers);

} // namespace dicer::tiff
