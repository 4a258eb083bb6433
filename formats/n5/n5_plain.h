#pragma once

#include "core/store/opening_ahead.h"
#include "core/verify/plain_array.h"
#include "formats/n5/n5_array.h"

namespace dicer::n5 {

PlainArray n5_plain(const N5Array& array);

KeyList block_keys(const N5Array& array);
// Empty for a local dataset.
MakeScout n5_scout(const N5Array& array);

} // namespace dicer::n5
