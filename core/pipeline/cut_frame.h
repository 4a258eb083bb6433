// Gives a stream back the frame that it broke off in, so that nothing has to copy each frame.
#pragma once

#include "core/pipeline/ring.h"

namespace dicer {

// From a slot that holds the frame's start, and was being filled with `last_read`.
void return_cut_frame(const Source& stream, const Slot& slot, const Box& last_read);

// From a sink that has its first `elements`. They are read in slabs of `block`.
void return_cut_frame(const Source& stream, Sink& sink, int64_t elements, const Shape& block);

} // namespace dicer
