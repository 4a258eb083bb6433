#pragma once

#include "core/dataset/container.h"
#include "core/dataset/open_options.h"

namespace dicer::hdf5 {

// An --array that is a path within the file sets Imaris and BigDataViewer aside. `bdv_xml` is the
// XML file that the user has named in its place, if any.
Container open_hdf5(const Path& path, const OpenOptions& options, const Path& bdv_xml);

} // namespace dicer::hdf5
