#pragma once

#include "core/pipeline/target.h"
#include "core/system/file.h"

namespace dicer::raw {

// Writes to stdout. The chunks must come in C order.
std::unique_ptr<Sink> pipe_sink(const ElementType& type, const Path& spill_folder);

} // namespace dicer::raw
