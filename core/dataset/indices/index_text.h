#pragma once

#include "core/system/file.h"

#include <functional>

namespace dicer {

// Calls `found` with each index of a text file and its line. Returns the title lines before them.
std::vector<std::string>
scan_index_text(const File& file, const std::function<void(int64_t index, int64_t line)>& found);

} // namespace dicer
