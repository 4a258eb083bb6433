#pragma once

#include <array>
#include <cstdint>

namespace dicer::zstd {

// How many bytes back an array's neighbours lie: the element, row and slice before, and so on. Each
// is at most `window_bytes`, and 0 stands for none. They affect only the size of the result.
using Distances = std::array<uint32_t, 4>;

} // namespace dicer::zstd
