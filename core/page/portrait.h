// The thumbnails that a vault holds for its page.
#pragma once

#include "core/job/conversion.h"
#include "core/vault/vault_entry.h"

#include <optional>
#include <string>

namespace dicer {

// The number of the array that stands for them all: the image with the largest plane, but not
// a slide's label.
size_t main_array(const Conversion& job);

// Puts a picture of that array into the output, which is complete and lies at `path` unless
// it is in memory. Returns its key there. There is none of what may be a slide's label, or cannot
// be drawn cheaply.
std::string store_thumbnail(const Conversion& job, const Store& output, const Path& path);

// Of a store that is copied as it is, and so cannot carry a picture. Empty if it does not open.
std::optional<ImageSummary> summarise_store(const Path& folder, const Context& context);

} // namespace dicer
