// Gather and scatter, worked out a second time.
#pragma once

#include "core/array/indexing.h"
#include "core/system/resources.h"
#include "core/verify/plain_array.h"

namespace dicer {

PlainArray plain_gathered(const PlainArray& field, const Indexing& indexing,
                          const Resources& resources);

PlainArray plain_scattered(PlainArray field, const PlainArray& buffer, const Indexing& indexing,
                           const Resources& resources);

} // namespace dicer
