// DeltaVision has MRC's layout, with other types and units, and channels and times among its
// sections.
#pragma once

#include "core/array/array_info.h"
#include "core/dataset/header_fields.h"

namespace dicer::mrc {

bool is_deltavision(const HeaderFields& fields);

// `sections` is how MRC would read it: sections, rows and columns, in angstrom.
ArrayInfo deltavision_array(const HeaderFields& fields, const ArrayInfo& sections);

// Empty where MRC has the same type under that number.
std::optional<ElementType> deltavision_type(int32_t mode);

} // namespace dicer::mrc
