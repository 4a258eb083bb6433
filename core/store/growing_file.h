#pragma once

#include "core/store/store.h"

namespace dicer {

// With `syncs`, each state is on the disk before it is shown.
std::unique_ptr<GrowingUpload> growing_file(Path path, bool syncs);

} // namespace dicer
