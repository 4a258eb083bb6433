#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dicer {

// OME-Zarr's spelling of a unit: "um" and "microns" become "micrometer". Words that mean no unit,
// such as "pixel", become empty, and a unit that is not known stays as it is.
std::string standard_unit(std::string_view spelling);

// The symbol of a standard unit, as OME-XML spells it; empty for any other.
std::string_view unit_symbol(std::string_view unit);

// The size of a standard unit of length.
std::optional<double> unit_in_meters(std::string_view unit);

// For standard units. Empty unless they are the same, or both of length, or both of time.
std::optional<double> in_other_unit(double value, std::string_view from, std::string_view to);

} // namespace dicer
