// Which files an image is read from.
#pragma once

#include "core/dataset/context.h"
#include "core/vault/original.h"

#include <functional>
#include <string>
#include <vector>

namespace dicer {

// The path below the tree. Fails for a file that lies outside it, or behind a symbolic link.
std::string path_in_tree(const Path& tree, const Path& file);

// Reads its headers, and returns the files of all its arrays and those that they link to, sorted.
// `format` is that of its one source, if it has one.
std::vector<std::string> members_of(const Path& tree, const OriginalName& name,
                                    const Format* format, const Context& context);

// Sorts files of a format that opens them together into its arrays. Those that make none are left
// out.
std::vector<std::vector<std::string>> groups_among(const Path& tree,
                                                   const std::vector<std::string>& files,
                                                   const Format& format, const Context& context);

// All the files below a folder, sorted. Fails if there is a link among them.
std::vector<std::string> files_below(const Path& tree, const std::string& folder);

// Runs `step`, and returns what it has against the data. A failure of the disk or of memory, which
// may be gone at the next try, is raised.
std::string objection_to(const std::function<void()>& step);
// The same for any failure. What keeps a set from being found shows again when its files are
// stored.
std::string failure_of(const std::function<void()>& step);

} // namespace dicer
