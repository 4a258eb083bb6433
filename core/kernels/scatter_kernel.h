#pragma once

#include "core/layout/scatter.h"

namespace dicer {

void run_scatter(const Scatter& scatter, const std::byte* source, std::byte* target);

} // namespace dicer
