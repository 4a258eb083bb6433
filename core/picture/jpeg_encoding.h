#pragma once

#include "core/picture/sheet.h"

#include <vector>

namespace dicer {

// Of noise, this is several times smaller and quicker to make than a PNG.
std::vector<std::byte> encode_jpeg(const Sheet& sheet);

} // namespace dicer
