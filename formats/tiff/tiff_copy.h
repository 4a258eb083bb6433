// Which stored chunks a TIFF can take as its tiles, for --codec copy.
#pragma once

#include "core/pipeline/copy/copying.h"

namespace dicer::tiff {

inline constexpr int64_t tile_side_multiple = 16;

// For a level of this `shape`, of an image whose own is `full`. Fails with the reason. The result
// has the tags that decoding needs.
LevelCopy fit_to_tiff(const ChunkForm& form, const Shape& shape, const Shape& full,
                      const ElementType& type, size_t y_axis);

// Whether the output lacks tiles that its source lacked, for want of an encoder.
bool leaves_tiles_out(const Target& target);

} // namespace dicer::tiff
