// The `restore` command.
#pragma once

#include "core/dataset/context.h"

namespace dicer {

struct RestoreRequest {
    std::string output;
    Path folder;
    bool allows_omissions = false; // --partial
};

struct RestoreResult {
    std::vector<std::string> names;      // that are new in the folder
    std::vector<std::string> incomplete; // files with zeros in place of compressed pixels
    int64_t files = 0;
    int64_t bytes = 0;
};

void require_local_folder(const Path& folder);

// Nothing gets its name in the folder until every file has its recorded hash.
RestoreResult run_restore(const RestoreRequest& request, const Context& context,
                          Progress& progress);

} // namespace dicer
