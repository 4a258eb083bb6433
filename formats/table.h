#pragma once

#include "core/dataset/format.h"

namespace dicer {

const FormatTable& format_table();

} // namespace dicer
