// The thumbnail that an output of a vault carries for the vault's page.
#pragma once

#include "core/job/conversion.h"

#include <string>

namespace dicer {

// The number of the array that stands for them all: the image with the largest plane.
size_t main_array(const Conversion& job);

// Puts a picture of that array into the output, which is complete and lies at `path`. Returns its
// key there. There is none of what may be a slide's label, or cannot be drawn cheaply.
std::string store_thumbnail(const Conversion& job, const Store& output, const Path& path);

} // namespace dicer
