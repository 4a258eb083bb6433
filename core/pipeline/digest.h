#pragma once

#include "core/array/pyramid.h"
#include "core/pipeline/source.h"

namespace dicer {

// Makes a stream hash its whole frames as the converter has read and reshaped them. The result
// gives the hashes so far: one, or one for each index of `split`, without that axis.
std::function<std::vector<StreamDigest>()> attach_digest(Source& stream,
                                                         std::optional<size_t> split = {});

} // namespace dicer
