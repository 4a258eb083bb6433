#pragma once

#include <string_view>

namespace dicer {

// Aborts unless libzstd gives back what dicer's encoder makes of the data that `input` describes.
void zstd_encoder(std::string_view input);

} // namespace dicer
