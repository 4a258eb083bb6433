// Plans the conversion of one image or set, in the best form that can hold it.
#pragma once

#include "core/archive/archive.h"
#include "core/archive/file_state.h"
#include "core/vault/original.h"

#include <functional>
#include <string>
#include <vector>

namespace dicer {

// Under the names that the output's rest gives them, in its order, with the folders between.
std::vector<SourceFile> rest_listing(const Path& tree, const OriginalName& original,
                                     const std::vector<FileState>& files);

struct OutputWish {
    const Path& tree;
    const OriginalName& original;
    std::string stem; // of the output's name
    std::vector<SourceFile> kept_files;
    std::function<WorkingPlace()> begin_output;
};

// Options that do not suit this array give way to the defaults, with a notice. Fails if no output
// can hold it, or if it is read from a file that is not among those kept.
Conversion plan_output(const ArchiveRequest& request, const OutputWish& wish,
                       const Context& context);

} // namespace dicer
