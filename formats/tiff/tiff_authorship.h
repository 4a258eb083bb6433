#pragma once

#include "core/dataset/output.h"

namespace dicer::tiff {

Authorship tiff_authorship(const Path& path);

} // namespace dicer::tiff
