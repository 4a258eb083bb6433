// How the converter undoes the filters that only rearrange or difference a chunk. Each returns the
// size of its result.
#pragma once

#include "core/codec/filter.h"

namespace dicer {

// `out` is at least as long as `in`. Bytes past the last whole element are copied.
size_t unshuffle(ConstBytes in, size_t width, Bytes out);
// One block, whose elements come in eights. `scratch` and `out` are as long as `in`.
void unshuffle_bits(ConstBytes in, size_t width, Bytes scratch, Bytes out);
size_t undo_delta(const Filter& filter, Bytes elements);
// One byte for each bit, most significant first. `out` is eight times as long as `in`.
size_t unpack_bits(ConstBytes in, Bytes out);

} // namespace dicer
