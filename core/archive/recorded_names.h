// What a vault holds by now: its manifest, with the journal's records merged in.
#pragma once

#include "core/archive/journal.h"
#include "core/vault/manifest.h"

#include <memory>
#include <optional>
#include <vector>

namespace dicer {

// Sorts the records that the journal has now, through a temporary file if they are many.
class RecordedNames {
public:
    RecordedNames(const Site& site, const Journal& journal, Path spill_folder);

    // In the manifest's order. It must not outlive the names.
    class Reader {
    public:
        explicit Reader(const RecordedNames& names);

        std::optional<VaultName> next();
        // Of the manifest, once `next` has returned nothing.
        RootHashes root_hashes() const;

    private:
        struct Run {
            std::function<std::optional<JournalRecord>()> next;
            std::optional<JournalRecord> ahead;
        };

        // The one whose record comes first, and of those the oldest. Null if all have ended.
        Run* first_run();

        std::optional<ManifestReader> manifest_;
        std::optional<VaultName> ahead_;
        std::vector<Run> runs_;
        DisplacedNames displaced_;
    };

private:
    void sort_held();
    void spill();

    const Site& site_;
    Path spill_folder_;
    std::optional<File> spilled_;
    std::vector<int64_t> run_ends_;
    std::vector<JournalRecord> held_; // the last run
};

} // namespace dicer
