// Tells a remote source which pieces a sweep will read next.
#pragma once

#include "core/pipeline/device.h"
#include "core/system/scout.h"

#include <cstdint>

namespace dicer {

// Makes it remote, unless `scout` is empty.
Source with_scout(Source source, MakeScout scout);

// The work's source, for one sweep over `region`. If it is remote, it fetches ahead for as long as
// the result lives.
Source fetching_ahead(const Work& work, Sink& sink, const Box& region, int64_t spare_memory);

} // namespace dicer
