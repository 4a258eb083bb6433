// A small picture of an array's middle plane, at a bounded cost.
#pragma once

#include "core/picture/sheet.h"
#include "core/pipeline/source.h"

#include <optional>
#include <vector>

namespace dicer {

// The extents along y and x, or along the axes that stand in for them. Empty if it is only a line.
std::optional<std::pair<int64_t, int64_t>> plane_extents(const ArrayInfo& info);

// The bytes that the source decodes to give that plane in all its channels.
int64_t plane_cost(const Source& source);

// Has at most `side` pixels each way. It shows as much around the centre as can be had by decoding
// `most_bytes`, and is empty if that is nothing.
std::optional<Sheet> draw_thumbnail(const Source& source, int64_t side, int64_t most_bytes);

} // namespace dicer
