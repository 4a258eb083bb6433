// The photographs of a slide's label and of its whole glass, which can name a patient.
#pragma once

#include <string_view>

namespace dicer {

// How a description's `not_covered` begins to speak of one.
inline constexpr std::string_view slide_photo_prefix = "the slide's ";

} // namespace dicer
