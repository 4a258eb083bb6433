#pragma once

#include "core/dataset/output.h"

namespace dicer::hdf5 {

Authorship hdf5_authorship(const Path& path);

} // namespace dicer::hdf5
