#pragma once

#include "core/array/element_type.h"

namespace dicer {

inline constexpr size_t cast_block_elements = 512;

// Converts one block of packed numbers that are not complex, as `cast_elements` does. Returns the
// position of the first value that changed; the block's length if none did, or unless `checks`.
size_t cast_block(const ElementType& from, const std::byte* source, const ElementType& to,
                  std::byte* target, bool checks);

} // namespace dicer
