// Proves one copy or output of a vault: by itself, and against the tree.
#pragma once

#include "core/readback/holding.h"
#include "core/verify/verify.h"

#include <string>
#include <vector>

namespace dicer {

struct HoldingFindings {
    std::vector<std::string> damage; // to the vault
    std::vector<std::string> unheld; // files of the tree that it does not hold as they are now
    std::vector<std::string> errors; // that kept a check from being made
    int64_t compared = 0;
    Differences differences;
    int64_t without_values = 0; // files whose bytes were compared, but not their output's values
};

std::string has_changed_text(const Path& path);

// The wanted files are those that the tree has under their names and sizes. Of several portions,
// only the first reads whole files.
HoldingFindings check_holding(const Holding& holding, const std::string& vault, const Path& tree,
                              const Portion& portion, const Context& context, Progress& progress);

} // namespace dicer
