// Learns the formats of the files that are to be stored, and which others their headers name.
#pragma once

#include "core/archive/tree_walk.h"
#include "core/dataset/context.h"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace dicer {

struct HeaderFinding {
    std::vector<std::string> members; // of its set
    std::string objection;            // to converting it
};

struct FolderFindings {
    FolderContents& contents;
    std::map<size_t, HeaderFinding> findings; // by the number of the file; a single image has none
};

// A store is kept as it is, in a folder or in a zip file.
bool is_converted_format(const Format* format);

// Reading a small image's headers costs a tenth of its conversion. So with `takes_samples`, where
// the first file with each ending stands alone, the folder's others are taken to.
void read_headers(const Path& tree, std::span<FolderFindings* const> folders, bool takes_samples,
                  const Context& context);

} // namespace dicer
