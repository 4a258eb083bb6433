// A pattern with wells, as a container of fields that are each a series.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/series/listing.h"

#include <string>
#include <vector>

namespace dicer {

// `paths` are the image files that the pattern's glob matches, and `strays` the rest. The options'
// array is a field, such as B/3/0, or else the array to take from each file.
Container open_plate_series(const std::string& name, const NamePattern& pattern,
                            const std::vector<std::string>& paths, std::vector<std::string> strays,
                            const OpenOptions& options, const Context& context);

} // namespace dicer
