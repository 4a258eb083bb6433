// The `verify` command, for a vault.
#pragma once

#include "core/readback/vault_survey.h"
#include "core/verify/verify.h"

#include <string>
#include <vector>

namespace dicer {

struct VaultCheckRequest {
    std::string vault;
    Path tree; // without one, the vault is checked against itself
    Portion portion;
};

struct VaultFindings {
    Verdict verdict;
    VaultCounts counts;
    int64_t tree_files = 0;
    std::vector<std::string> strays;
};

// Whether nothing was found to be wrong, but not all could be looked at.
bool is_undecided(const Verdict& verdict);

// Every portion reads the manifest and walks the tree. They share out the copies and outputs, and
// the chunks of large ones; the first also looks at the vault as a whole.
VaultFindings check_vault(const VaultCheckRequest& request, const Context& context,
                          Progress& progress);

} // namespace dicer
