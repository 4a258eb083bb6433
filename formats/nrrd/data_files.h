#pragma once

#include "formats/nrrd/nrrd_header.h"

#include <string>
#include <vector>

namespace dicer::nrrd {

inline constexpr int64_t max_data_files = int64_t{1} << 18;

// In the order of their elements. For attached data, that is the header's own file.
std::vector<std::string> data_files_of(const NrrdHeader& header, const Path& header_path);

} // namespace dicer::nrrd
