// The filters that only rearrange or difference a chunk, undone a second time.
#pragma once

#include "core/codec/filter.h"

namespace dicer {

// `out` is as long as `in`. Bytes past the last whole element stay where they are.
void plain_unshuffle(ConstBytes in, size_t width, Bytes out);
// One block, whose elements come in eights. `out` and `scratch` are as long as `in`.
void plain_unshuffle_bits(ConstBytes in, size_t width, Bytes scratch, Bytes out);
void plain_undo_delta(const Filter& filter, Bytes elements);
// `out` is eight times as long as `in`.
void plain_unpack_bits(ConstBytes in, Bytes out);

} // namespace dicer
