#pragma once

#include "core/dataset/entry.h"

#include <functional>
#include <vector>

namespace dicer {

// For each of the source's arrays, the id of the output's that stands for it: the one of the same
// name, or else the one at the same position if either side only numbers its arrays and no name
// says otherwise. Empty if they cannot all be paired. `image_name` is what the source's n-th array
// calls itself, which is what dicer records in an output's numbered image.
std::vector<std::string> pair_arrays(const std::vector<Entry>& source,
                                     const std::vector<Entry>& output,
                                     const std::function<std::string(size_t)>& image_name);

} // namespace dicer
