#pragma once

#include "core/dataset/margins.h"
#include "formats/hdf5/h5.h"

#include <string>

namespace dicer::hdf5 {

// Stores an image's margins as datasets beside the one at `path`, and lists them in that one's
// `record`. Their names begin with `prefix`. It needs the library's lock.
void write_margins(const H5Id& file, const std::string& path, const std::string& prefix,
                   const Margins& margins, const ArrayInfo& image, Json& record);

} // namespace dicer::hdf5
