#pragma once

#include "core/picture/sheet.h"

#include <string_view>

namespace dicer {

// Of one letter or digit at a zoom of 1, with the gap after it.
inline constexpr int64_t glyph_width = 4;
inline constexpr int64_t glyph_height = 5;

inline int64_t text_width(std::string_view text, int64_t zoom) {
    return (std::ssize(text) * glyph_width - 1) * zoom;
}

// In capitals, in the middle of `box`, whose axes are down and across. What does not fit is cut
// off.
void draw_text(Sheet& sheet, const Box& box, std::string_view text, int64_t zoom, Rgb colour);

} // namespace dicer
