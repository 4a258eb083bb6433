// What the file system says of a name in the tree, without following a link.
#pragma once

#include "core/keep/index.h"
#include "core/system/file.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer {

struct FileState {
    Listed listed;
    std::string stamp; // of a file: its inode and its change time, which a user cannot set back
    // It changed so lately that the next change could get the same time.
    bool is_fresh = false;

    // What the manifest may rely on.
    std::string lasting_stamp() const { return is_fresh ? "" : stamp; }
};

// Sorted by their bytes.
std::vector<std::string> names_in_folder(const Path& folder);

// Empty if the name has gone. Fails for a pipe, a socket or a device.
std::optional<FileState> state_in(const File& folder, const std::string& path);

// Before a file is read. It waits a moment for one that is fresh.
FileState state_before_reading(const Path& tree, const std::string& path);
// After that: fails if it has changed.
void require_same_state(const Path& tree, const FileState& before);

} // namespace dicer
