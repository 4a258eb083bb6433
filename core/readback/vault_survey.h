// What a first reading of a manifest tells `verify`, and the checks that need no more than that.
#pragma once

#include "core/readback/holding.h"
#include "core/vault/manifest.h"

#include <string>
#include <vector>

namespace dicer {

struct VaultCounts {
    // Of the newest tree.
    int64_t files = 0;
    int64_t bytes = 0;
    int64_t not_restorable = 0;

    int64_t earlier_versions = 0;
    // Of all versions.
    int64_t held_files = 0;
    int64_t held_bytes = 0;
};

class VaultSurvey {
public:
    // Fails if the manifest is damaged. The gatherer hears of every entry.
    VaultSurvey(const Store& vault, HoldingGatherer& gatherer);

    const VaultCounts& counts() const { return counts_; }
    bool has_finished_run() const { return !root_hashes_.sums.empty(); }

    std::vector<std::string> root_file_failures() const;
    // Visits the keys that no entry accounts for, litter aside. One within a copied store could
    // change what that holds.
    void for_each_stray(
        const std::function<void(const std::string& key, bool is_in_store)>& visit) const;

private:
    void add(const VaultEntry& version);

    const Store& vault_;
    VaultCounts counts_;
    RootHashes root_hashes_;
    std::string listed_sums_; // the hash that the entries give SHA256SUMS
    // Sorted hashes of paths in the vault, which take far less room than the paths.
    std::vector<size_t> copies_;
    std::vector<size_t> outputs_;
    std::vector<size_t> stores_;
};

} // namespace dicer
