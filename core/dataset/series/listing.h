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
};

NamePattern parse_name_pattern(const std::string& name);

// In natural order. Letter case does not count, and hidden files are left out.
std::vector<std::string> list_folder(const std::string& folder);
std::vector<std::string> list_matches(const NamePattern& pattern);

// What stands for each axis in a path: a number or, with `takes_words`, any name for a channel.
// Empty if the path does not fit.
std::vector<std::string> match_pattern(const NamePattern& pattern, const std::string& path,
                                       bool takes_words);

} // namespace dicer
