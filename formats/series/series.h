#pragma once

#include "formats/dataset.h"

namespace dicer {

// Whether a name that is no file's stands for several: a glob, or a pattern with {axis} in it.
bool is_series_name(const std::string& name);

// `name` is that, or a folder. Reads the header of every member.
Dataset open_series(const std::string& name, const OpenOptions& options);

} // namespace dicer
