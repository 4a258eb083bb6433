// The chunk files of a remote array, of which some may be absent.
#pragma once

#include "core/dataset/description.h"
#include "core/store/opening_ahead.h"

#include <memory>
#include <string>

namespace dicer {

// A chunk that is absent reads as fill, and one that is forbidden must not. If the server answers
// alike for both, the result refuses such a chunk when it is read. Under `lenient`, they are all
// sought now, noted in the description, and taken to be absent. A local store is returned as it is.
std::shared_ptr<const Store> doubting_refusals(std::shared_ptr<const Store> store,
                                               const KeyList& chunks, bool lenient,
                                               Description& description);

} // namespace dicer
