// What Micro-Manager's two formats share: planes in order of acquisition, an index that places
// each, and JSON for the run and for every plane.
#pragma once

#include "formats/tiff/page_tags.h"
#include "formats/tiff/planned_planes.h"

#include <vector>

namespace dicer::tiff {

inline constexpr int64_t summary_mark = 2355492;

struct IndexedPlane {
    Shape index; // along each axis of the plan, and within its extent
    TiffPage page;
};

// The text after the summary's mark and length, if the mark is at `at`; else an empty range.
ByteRange summary_range(const PageTags& first, int64_t at);
// Null if it is no JSON object.
Json settings_json(const std::string& text);
// Those that Micro-Manager stores with each plane.
Json page_settings(const TiffStack& stack, const TiffPage& page);

// Nests the axes as the planes were acquired. Then reads the steps, and the channels' names and
// colours, from the summary or from the planes.
void stack_indexed_planes(TiffStack& stack, const Plan& plan,
                          const std::vector<IndexedPlane>& planes, const Json& summary);

} // namespace dicer::tiff
