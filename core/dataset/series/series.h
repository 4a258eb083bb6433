#pragma once

#include "core/dataset/context.h"
#include "core/dataset/series/listing.h"

namespace dicer {

// Whether a name that is no file's stands for several: a glob, or a pattern with {axis} in it.
bool is_series_name(const std::string& name);

// `name` is that, or a folder. It has its first file's entries, and opening one reads the header of
// every member.
Container open_series(const std::string& name, const OpenOptions& options, const Context& context);
// The same for files that the caller has found, in natural order.
Container open_series_of(const std::string& name, const NamePattern& pattern,
                         std::vector<std::string> paths, const OpenOptions& options,
                         const Context& context);

} // namespace dicer
