#include "core/readback/vault_survey.h"

#include "core/readback/version_choice.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <unordered_set>

namespace dicer {
namespace {

size_t path_hash(std::string_view path) { return std::hash<std::string_view>()(path); }

bool lies_below_any(std::string_view key, const std::vector<size_t>& folders) {
    for (auto folder = folder_part(key); !folder.empty(); folder = folder_part(folder)) {
        if (std::ranges::binary_search(folders, path_hash(folder))) {
            return true;
        }
    }
    return false;
}

} // namespace

VaultSurvey::VaultSurvey(const Store& vault, HoldingGatherer& gatherer) : vault_(vault) {
    std::unordered_set<size_t> folders{path_hash("")};
    Sha256 sums;
    ManifestReader manifest(vault);
    while (const auto name = manifest.next()) {
        const VaultEntry& newest = name->newest();
        if (!folders.contains(path_hash(folder_part(newest.path())))) {
            damaged("{}: {} lies in none of its folders", vault.name(manifest_key), newest.path());
        }
        for (const VaultEntry& version : name->versions) {
            gatherer.expect(version);
            add(version);
            counts_.earlier_versions += is_earlier(*name, version) ? 1 : 0;
            if (version.is_folder()) {
                folders.insert(path_hash(version.path()));
            }
        }
        if (!newest.is_file() || name->is_displaced) {
            continue;
        }
        ++counts_.files;
        counts_.bytes = std::min(counts_.bytes + newest.listed.size, max_array_bytes);
        if (newest.is_restorable) {
            sums.update(bytes_of(sums_line(newest)));
        } else {
            ++counts_.not_restorable;
        }
    }
    root_hashes_ = manifest.root_hashes();
    listed_sums_ = sums.finish();
    for (std::vector<size_t>* hashes : {&copies_, &outputs_, &stores_}) {
        std::ranges::sort(*hashes);
    }
}

void VaultSurvey::add(const VaultEntry& version) {
    counts_.held_files += version.is_file() ? 1 : 0;
    counts_.held_bytes = std::min(counts_.held_bytes + version.listed.size, max_array_bytes);
    if (version.is_copy()) {
        copies_.push_back(path_hash(version.stored));
    } else if (version.digest) {
        outputs_.push_back(path_hash(version.stored));
    } else if (version.is_folder() && !version.format.empty()) {
        stores_.push_back(path_hash(version.stored));
    }
}

std::vector<std::string> VaultSurvey::root_file_failures() const {
    std::vector<std::string> failures;
    if (listed_sums_ != root_hashes_.sums) {
        failures.push_back(vault_.name(sums_key) + " was not made from the manifest's entries");
    }
    for (const auto& [key, hash] :
         {std::pair(sums_key, root_hashes_.sums), std::pair(page_key, root_hashes_.page)}) {
        if (const auto file = vault_.open(key); !file) {
            failures.push_back(vault_.name(key) + " is missing");
        } else if (sha256_of(*file) != hash) {
            failures.push_back(vault_.name(key) +
                               " has changed: it does not have its recorded SHA-256");
        }
    }
    return failures;
}

void VaultSurvey::for_each_stray(
    const std::function<void(const std::string& key, bool is_in_store)>& visit) const {
    vault_.list([&](const std::string& key) {
        if (!lies_below_any(key, outputs_) &&
            !std::ranges::binary_search(copies_, path_hash(key)) &&
            std::ranges::count(own_vault_keys, key) == 0 && folder_part(key) != vault_work_key &&
            !key.ends_with('/') && !is_vault_litter(key)) {
            visit(key, lies_below_any(key, stores_));
        }
    });
}

} // namespace dicer
