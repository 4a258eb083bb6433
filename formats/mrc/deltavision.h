// DeltaVision has MRC's layout, with other types and units, and channels, times and stage positions
// among its sections.
#pragma once

#include "core/dataset/flat/flat_header.h"
#include "core/dataset/header_fields.h"

#include <optional>
#include <string>
#include <string_view>

namespace dicer::mrc {

bool is_deltavision(const HeaderFields& fields);
// `sections` is how MRC would read it: sections, rows and columns, in angstrom. Steps in time and
// the stage's position come from as much of the extended header as `fields` has.
Description describe_deltavision(const HeaderFields& fields, const ArrayInfo& sections);
// Empty where MRC has the same type under that number.
std::optional<ElementType> deltavision_type(int32_t mode);
// Refuses a header whose sections do not fill its loops, unless `lenient`.
void check_loops(FlatHeader& header, std::string_view head, const std::string& name, bool lenient);
// A run that was stopped has the header of the whole run.
void fit_to_planes_found(FlatHeader& header, const File& file, bool lenient);

} // namespace dicer::mrc
