// How people and instruments spell the wells of a plate.
#pragma once

#include "core/dataset/entry.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer {

// The rows A to Z and AA to AZ; the densest plates have 48.
inline constexpr int64_t most_lettered_rows = 52;
inline constexpr int64_t most_plate_columns = 9999;

// Micro-Manager calls the positions on a plate B3-Site_0, B3-Site_1, ...
inline constexpr std::string_view site_mark = "-Site_";

// Counted from 0.
std::optional<int64_t> row_number(std::string_view letters);
std::string row_letters(int64_t number);

// The well that all of `text` spells, as in B/3: from B3, B03, b03, B-03 or r02c03.
std::optional<std::string> parse_well(std::string_view text);

// Gives the images the wells that their names start with, as in B03_0001, B3-Site_0 or
// Scan/B/3/R1, and numbers each well's fields. Names such as P1, P2, ... are only positions.
void place_by_names(std::vector<Entry>& entries);

} // namespace dicer
