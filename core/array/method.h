#pragma once

namespace dicer {

// How a block of elements becomes one element of the next pyramid level.
enum class Method { mean, mode, nearest, min, max, median, min_suppressed, max_suppressed };

inline constexpr int max_halved_axes = 5;
inline constexpr int max_block_elements = 1 << max_halved_axes;

} // namespace dicer
