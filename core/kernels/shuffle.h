#pragma once

#include "core/layout/scatter.h"

namespace dicer {

// Writes the first byte of every element, then the second, and so on.
void shuffle_bytes(ConstBytes elements, size_t element_bytes, Bytes planes);

constexpr bool has_vector_shuffle(size_t element_bytes) {
    return element_bytes == 2 || element_bytes == 4 || element_bytes == 8;
}

// The same for elements of those sizes that lie in spans. A span's target is where it would lie if
// it were not shuffled.
void shuffle_spans(std::span<const Span> spans, size_t element_bytes, const std::byte* source,
                   std::byte* planes, size_t plane_bytes);

// Writes bit 0 of every byte, then bit 1, and so on. The size is a multiple of 8.
void shuffle_bits(ConstBytes bytes, Bytes planes);

// Changes the byte order of 2, 4 or 8-byte words in place; leaves 1-byte words alone.
void swap_bytes(Bytes words, int64_t word_bytes);

// The name of the instruction set that the kernels use on this CPU.
std::string vector_target();

} // namespace dicer
