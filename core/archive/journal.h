// Publishes copies and outputs many at a time, so that whenever the process dies the next run knows
// of all that has a name. Each batch is noted as an intent, given its names, and noted as done.
#pragma once

#include "core/archive/archive_log.h"
#include "core/archive/journal_record.h"
#include "core/archive/site.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace dicer {

// What is published and recorded together.
struct Delivery {
    std::optional<Staged> staged;
    std::vector<JournalRecord> records;
    StoredCounts counts;
};

class Journal {
public:
    // `tag` tells this process's files from those of other shares.
    Journal(Site& site, std::string tag, ArchiveLog& log);

    // Those that are done, the oldest first.
    void for_each_record(const std::function<void(JournalRecord)>& visit) const;
    bool has_records() const { return !files_ending_in(done_ending).empty(); }
    // Settles the intents of runs that died: its own share's, or all.
    void recover(bool of_all_shares);
    // Fails if another run has written the manifest since this began.
    void require_same_manifest() const;

    // Any thread may call these three.
    Staged place_for(const std::string& target);
    void add(Delivery delivery);
    void commit();

private:
    static constexpr std::string_view intent_ending = ".intent";
    static constexpr std::string_view done_ending = ".done";

    std::vector<std::string> files_ending_in(std::string_view ending) const;
    void read_file(const std::string& key, const std::function<void(JournalRecord)>& visit) const;
    std::string next_stem();
    void write_file(const std::string& key, const std::vector<Delivery>& batch) const;
    std::vector<Delivery> publish(std::vector<Delivery> batch);
    std::vector<std::string> settle(const std::string& stem) const;

    Site& site_;
    std::string tag_;
    ArchiveLog& log_;
    // Names the manifest that the records add to. Once they are in a new one, they no longer count.
    std::string base_;
    std::atomic<int64_t> file_count_ = 0;

    std::mutex committing_;
    std::mutex mutex_;
    std::vector<Delivery> waiting_;
    int64_t waiting_bytes_ = 0;
    std::chrono::steady_clock::time_point last_commit_ = std::chrono::steady_clock::now();
};

} // namespace dicer
