// What "the original" is: every name that goes when the user deletes the source.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/source_request.h"
#include "core/keep/index.h"

#include <vector>

namespace dicer {

struct SourceFile {
    Listed listed;    // named from the deepest folder that holds them all
    std::string path; // absolute, or a URL; empty for a folder that only leads to others
};

// In memory, with its place in a table.
inline constexpr int64_t source_file_bytes = 512;

// The files that `arrays` are read from, all that a glob matched, everything below a folder, and
// whatever those files link to. A folder comes just before what it holds. A symbolic link below a
// folder is listed as one, unless an array is read through it from elsewhere. Fails for what cannot
// be read twice.
std::vector<SourceFile> source_files(const SourceRequest& request,
                                     const std::vector<Description>& arrays,
                                     const Context& context);

// The same for all names of one file, hard links aside.
std::string resolved_path(const std::string& path);

// Fails unless it has the size and time that it was listed with.
void require_unchanged(const SourceFile& file);

} // namespace dicer
