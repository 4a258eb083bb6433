#pragma once

#include "core/dataset/output.h"

namespace dicer::blob {

Output prepare_blob(const OutputRequest& request);

} // namespace dicer::blob
