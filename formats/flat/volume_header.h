// The binary headers of MRC and NIfTI.
#pragma once

#include "formats/header_fields.h"

#include "formats/flat/flat_header.h"

namespace dicer {

// Each takes the first KiB of a file, or all of a shorter one.
bool is_mrc_header(std::string_view head, int64_t file_size);
FlatHeader parse_mrc_header(std::string_view head);

bool is_nifti_header(std::string_view head);
// Whether the values are in a second file, NAME.img.
bool is_nifti_pair(std::string_view head);
FlatHeader parse_nifti_header(std::string_view head);

} // namespace dicer
