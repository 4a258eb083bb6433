#pragma once

#include "formats/raw/stream.h"

namespace dicer::raw {

// Goes on reading, into a share of `memory`, while the converter is busy with something else, such
// as finishing one output of a split. At other times it copies nothing. `input` has an intake.
StreamInput with_backlog(StreamInput input, int64_t memory);

} // namespace dicer::raw
