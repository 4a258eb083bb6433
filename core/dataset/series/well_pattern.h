// Sorts the files of a pattern such as 'x_{well}_s{field}_w{c}.tif' into wells and fields.
#pragma once

#include "core/dataset/series/numbering.h"

#include <string>
#include <vector>

namespace dicer {

// The files that have one well and one field in their names.
struct FieldFiles {
    std::string well;  // such as B/3
    std::string field; // its place among the numbers that the plate uses, from 0
    std::string title; // such as "B3 field 2", with the number that the names have
    std::vector<std::string> paths;
    Arrangement arrangement; // along the pattern's other axes
};

struct SortedScreen {
    std::vector<FieldFiles> fields;
    std::vector<std::string> left_out; // thumbnails, and names that do not fit
    std::vector<std::string> notices;
    std::vector<std::string> uncertain;
};

// Whether the names have wells with letters, and make no series of plain numbers.
bool has_lettered_wells(const NamePattern& pattern, const std::vector<std::string>& paths);

// Fails if a well is spelled in two ways, or a field lacks a file.
SortedScreen sort_into_fields(NamePattern pattern, const std::vector<std::string>& paths,
                              bool lenient);

} // namespace dicer
