// Which versions of which names a restore gives, and what it calls the earlier ones.
#pragma once

#include "core/vault/vault_entry.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace dicer {

// Whether a version holds a file or a link that a restore of the newest tree does not give.
bool is_earlier(const VaultName& name, const VaultEntry& version);

// The manifest is read twice.
class VersionChoice {
public:
    // No `paths` means all.
    VersionChoice(const std::vector<std::string>& paths, bool takes_earlier);

    // Whether it is one of the paths, or lies below one.
    bool is_chosen(std::string_view path) const;
    bool gives(const VaultName& name, const VaultEntry& version) const;

    // For each name, in the first reading.
    void survey(const VaultName& name);
    // Fails if a path chooses nothing.
    void require_all_found(const std::string& vault) const;

    // Likewise in the second: the path that each version gets, or nothing if it is not given.
    std::vector<std::string> places(const VaultName& name);

private:
    enum class Found { nothing, earlier, newest };

    std::string earlier_name(const VaultEntry& version);

    bool takes_earlier_;
    std::map<std::string, Found, std::less<>> chosen_;
    std::set<std::string, std::less<>> leading_folders_;
    std::set<std::string> marked_paths_; // which an earlier version's name could be
    // Where the folders go that the newest tree lacks.
    std::map<std::string, std::string, std::less<>> former_folders_;
};

} // namespace dicer
