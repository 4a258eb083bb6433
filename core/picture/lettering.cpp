#include "core/picture/lettering.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace dicer {
namespace {

constexpr std::string_view glyph_names = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
// An octal digit for each row of three dots, from the top.
constexpr std::array<unsigned, glyph_names.size()> glyphs{
    075557, 026227, 071747, 071317, 055711, 074717, 074757, 071122, 075757, 075717, 025755, 065656,
    034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152, 055655, 044447, 057755, 065555,
    025552, 065644, 025573, 065655, 034216, 072222, 055557, 055552, 055775, 055255, 055222, 071247};

bool has_dot(unsigned char letter, int64_t row, int64_t column) {
    constexpr int64_t dots = glyph_width - 1;
    const size_t number = glyph_names.find(static_cast<char>(std::toupper(letter)));
    const auto bit = static_cast<unsigned>((glyph_height - row) * dots - 1 - column);
    return number != std::string_view::npos && column < dots &&
           (glyphs.at(number) >> bit & 1U) != 0;
}

} // namespace

void draw_text(Sheet& sheet, const Box& box, std::string_view text, int64_t zoom, Rgb colour) {
    const int64_t height = std::min(glyph_height * zoom, box.shape[0]);
    const int64_t width = std::min(text_width(text, zoom), box.shape[1]);
    const Panel place{.top = box.origin[0] + (box.shape[0] - height) / 2,
                      .left = box.origin[1] + (box.shape[1] - width) / 2};
    for (int64_t row = 0; row < height; ++row) {
        for (int64_t column = 0; column < width; ++column) {
            const int64_t dot = column / zoom;
            if (has_dot(text[dot / glyph_width], row / zoom, dot % glyph_width)) {
                sheet.at(place, row, column) = colour;
            }
        }
    }
}

} // namespace dicer
