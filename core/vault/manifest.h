// A vault's manifest, read and written a line at a time.
#pragma once

#include "core/keep/sha256.h"
#include "core/store/store.h"
#include "core/vault/line_reader.h"
#include "core/vault/vault_entry.h"

#include <array>
#include <functional>
#include <optional>
#include <set>
#include <string>

namespace dicer {

inline constexpr int vault_version = 1;

// The vault's own names, at its root.
inline constexpr const char* manifest_key = "manifest.json";
inline constexpr const char* sums_key = "SHA256SUMS";
inline constexpr const char* page_key = "index.html";
inline constexpr const char* vault_work_key = ".dicer-work"; // there only until a run has finished
inline constexpr std::array own_vault_keys{manifest_key, sums_key, page_key, vault_work_key};

// Whether the folder has a file that starts as a manifest does, of whatever version.
bool is_vault(const Store& folder);

// Both are empty until the first run has finished.
struct RootHashes {
    std::string sums;
    std::string page;
};

// Hears a vault's names in their order, and tells which are displaced.
class DisplacedNames {
public:
    void mark(VaultName& name);

private:
    std::set<std::string, std::less<>> former_folders_;
};

// Anything wrong is `Damage`. The manifest's own hash is checked only at its end.
class ManifestReader {
public:
    explicit ManifestReader(const Store& vault);
    // `name` is for messages.
    ManifestReader(StoredObject manifest, std::string name);

    // In the order of `is_listed_before`.
    std::optional<VaultName> next();
    // Once `next` has returned nothing.
    const RootHashes& root_hashes() const { return root_hashes_; }

private:
    std::string_view next_line();
    void read_entry();
    void read_end(std::string_view line);

    std::string name_;
    LineReader lines_;
    Sha256 hash_;
    std::optional<VaultEntry> ahead_;
    DisplacedNames displaced_;
    RootHashes root_hashes_;
};

// Whether it has its own hash. Fails if it is missing, or of a later version.
bool has_whole_manifest(const Store& vault);
// Of one that is not: visits the names in those lines that can still be read, in whatever order.
void salvage_manifest(const Store& vault, const std::function<void(VaultName&)>& visit);

class ManifestWriter {
public:
    explicit ManifestWriter(TextSink sink);

    // In the manifest's order.
    void add(const VaultEntry& entry);
    void finish(const RootHashes& hashes);

private:
    void write(std::string_view text);

    TextSink sink_;
    Sha256 hash_;
    bool has_entries_ = false;
};

} // namespace dicer
