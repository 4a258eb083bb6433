// The lines of a header, as Teem's definition of the format gives them.
#pragma once

#include "core/system/file.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::nrrd {

inline constexpr int64_t max_header_bytes = 4 * MiB;

struct NrrdHeader {
    std::string text; // all of it, so attached data begins at its size
    // By their names in lower case and without spaces, such as "byteskip".
    std::map<std::string, std::string> fields;
    std::vector<std::string> keys;   // of the key:=value pairs
    std::vector<std::string> listed; // the lines after "data file: LIST"

    // Empty if it is absent.
    std::string_view field(const std::string& name) const;
    // The words, quoted strings or bracketed vectors of a field, without their quotes or brackets.
    std::vector<std::string> items(const std::string& name) const;
    // The same for a field with an item for each axis, in C order. Blank if it is absent.
    std::vector<std::string> per_axis(const std::string& name, size_t rank) const;
    int64_t count(const std::string& name, int64_t least, int64_t otherwise) const;
    bool is_detached() const { return fields.contains("datafile"); }
};

bool has_nrrd_mark(std::string_view head);
// Editors on Windows put one before the text.
std::string_view without_byte_order_mark(std::string_view text);
NrrdHeader read_nrrd_header(const File& file);

} // namespace dicer::nrrd
