// Finds the files that a folder, a glob or a pattern stands for.
#pragma once

#include <string>
#include <vector>

namespace dicer {

// img_t{t}.tif is the literals "img_t" and ".tif" around the axis t.
struct NamePattern {
    std::vector<std::string> literals;
    std::vector<std::string> axes; // one fewer
    std::vector<size_t> widths;    // 3 for {z:03d}, and 0 if there is none
    bool takes_wells = false;      // its plate parts are places on a plate, and no axes
    bool needs_letters = false;    // so a plain number is no {well} or {row}
};

NamePattern parse_name_pattern(const std::string& name);

enum class PlatePart { none, well, row, column, field };

PlatePart plate_part(const std::string& axis);
// Whether it has {well}, or {row} and {column}.
bool names_wells(const NamePattern& pattern);

// In natural order. Letter case does not count, and hidden files are left out.
std::vector<std::string> list_folder(const std::string& folder);
std::vector<std::string> list_matches(const NamePattern& pattern);

// What stands for each axis in a path: a number or, with `takes_words`, any name for a channel.
// Empty if the path does not fit.
std::vector<std::string> match_pattern(const NamePattern& pattern, const std::string& path,
                                       bool takes_words);

} // namespace dicer
