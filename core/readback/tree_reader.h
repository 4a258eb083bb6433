// The walk of `verify` through a tree that was archived. It shares nothing with `archive`'s, so a
// name that one of them overlooks fails the proof.
#pragma once

#include "core/keep/index.h"
#include "core/system/file.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

struct FoundName {
    Listed listed;
    uint64_t state = 0; // changes whenever the file is written or replaced
};

// Gives the names below a folder in the manifest's order, and follows no link. It holds the names
// of one folder, and of the folders that it has yet to enter.
class TreeReader {
public:
    // Hears of what cannot be listed, and of what is no file, folder or link.
    using OnProblem = std::function<void(const std::string& problem)>;

    TreeReader(Path root, OnProblem on_problem);

    std::optional<FoundName> next();

private:
    void enter_next_folder();
    FoundName look_at(std::string path);

    Path root_;
    OnProblem on_problem_;
    // In both, the next is the last.
    std::vector<std::string> paths_;
    std::vector<std::string> folders_{""};
    std::vector<std::string> folders_within_; // the one that is being read
};

} // namespace dicer
