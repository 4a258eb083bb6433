#pragma once

#include "core/dataset/json.h"
#include "formats/tiff/tiff_file.h"

namespace dicer::tiff {

// The current page's tags that do not say how its pixels are stored, by number: a palette, a
// vendor's records, and so on. Each is text, a list of numbers, or bytes in hex. They are read from
// the file itself, as libtiff has another signature for each tag that it knows.
Json other_tags(const TiffFile& file);

// Those of them that say what the values and the positions stand for.
Json intensity_tags(const Json& tags);
Json orientation_tags(const Json& tags);
// Whether GDAL would read a strip or tile that was left out as anything but 0.
bool has_own_fill(const Json& tags);

} // namespace dicer::tiff
