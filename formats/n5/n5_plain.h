#pragma once

#include "core/verify/plain_array.h"
#include "formats/n5/n5_array.h"

namespace dicer::n5 {

PlainArray n5_plain(const N5Array& array);

} // namespace dicer::n5
