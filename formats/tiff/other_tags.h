#pragma once

#include "core/dataset/json.h"
#include "formats/tiff/tiff_file.h"

namespace dicer::tiff {

inline constexpr int64_t most_tag_bytes = 2 * MiB;

// Whether a tag only says how the pixels are stored, or where other directories are.
bool is_storage_tag(uint16_t code);

// The current page's other tags but its description, by number: a palette, a vendor's records, and
// so on.
Json other_tags(const TiffFile& file);

// Those of them that say what the values and the positions stand for.
Json intensity_tags(const Json& tags);
Json orientation_tags(const Json& tags);
// Whether GDAL would read a strip or tile that was left out as anything but 0.
bool has_own_fill(const Json& tags);

} // namespace dicer::tiff
