#include "core/archive/journal.h"

#include "core/archive/vault_names.h"
#include "core/array/text.h"
#include "core/vault/line_reader.h"
#include "core/vault/manifest.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <set>
#include <utility>

namespace dicer {
namespace {

// A batch ends at the first of these.
constexpr size_t most_batched = 512;
constexpr int64_t most_batched_bytes = 256 * MiB;
constexpr int64_t most_batched_bytes_in_memory = 8 * MiB;
constexpr double most_batched_seconds = 1;

// The start of the hash in its last line.
std::string manifest_base(const Store& vault) {
    constexpr int64_t hash_from_end = 67;
    std::string base(16, '0');
    if (const auto manifest = vault.probe(manifest_key);
        manifest && manifest->size >= hash_from_end) {
        manifest->read_at(manifest->size - hash_from_end, std::as_writable_bytes(std::span(base)));
    }
    return base;
}

// Whether the record stands for a copy or an output that is new.
bool brings_its_own(const JournalRecord& record) {
    return record.kind != JournalRecord::Kind::touched &&
           (record.entry.is_copy() || record.entry.digest);
}

bool is_in_place(const Site& site, const JournalRecord& record) {
    const VaultEntry& entry = record.entry;
    if (record.kind == JournalRecord::Kind::announced) {
        return false;
    }
    if (entry.digest) {
        return digest_of(*store_at(site.store().name(entry.stored)), 1) == entry.digest;
    }
    if (!site.is_remote() && !is_file(site.store().name(entry.stored))) {
        return false;
    }
    const auto copy = site.store().open(entry.stored);
    return copy && sha256_of(*copy) == entry.sha256;
}

void retarget(Delivery& delivery) {
    delivery.staged->target = another_stored_name(delivery.staged->target);
    for (JournalRecord& record : delivery.records) {
        record.entry.stored = delivery.staged->target;
    }
}

} // namespace

Journal::Journal(Site& site, std::string tag, ArchiveLog& log)
    : site_(site), tag_(std::move(tag)), log_(log), base_(manifest_base(site.store())) {
    for (const std::string& key : files_ending_in("")) {
        const std::string number = split(name_part(key), '-').at(1);
        file_count_ = std::max(file_count_.load(), to_number<int64_t>(number).value_or(0));
    }
}

std::vector<std::string> Journal::files_ending_in(std::string_view ending) const {
    std::vector<std::string> keys;
    for (const FolderEntry& entry : site_.entries(vault_work_key)) {
        if (entry.name.starts_with(base_ + "-") && entry.name.ends_with(ending)) {
            keys.push_back(join_keys(vault_work_key, entry.name));
        }
    }
    std::ranges::sort(keys);
    return keys;
}

std::string Journal::next_stem() {
    return fmt::format("{}/{}-{:09}-{}", vault_work_key, base_, ++file_count_, tag_);
}

void Journal::read_file(const std::string& key,
                        const std::function<void(JournalRecord)>& visit) const {
    const auto file = site_.store().open(key);
    if (!file) {
        return;
    }
    LineReader lines(*file, MiB);
    concerning(site_.store().name(key), [&] {
        while (const auto line = lines.next()) {
            visit(parse_record_line(*line));
        }
    });
}

void Journal::write_file(const std::string& key, const std::vector<Delivery>& batch) const {
    std::string text;
    for (const Delivery& delivery : batch) {
        for (const JournalRecord& record : delivery.records) {
            text += record_line(record);
        }
    }
    site_.store().put(key, bytes_of(text));
    site_.store().flush();
}

void Journal::for_each_record(const std::function<void(JournalRecord)>& visit) const {
    for (const std::string& key : files_ending_in(done_ending)) {
        read_file(key, visit);
    }
}

// Notes as done what has its name and is whole. Returns the other names.
std::vector<std::string> Journal::settle(const std::string& stem) const {
    Delivery done;
    std::vector<std::string> missing;
    read_file(stem + std::string(intent_ending), [&](JournalRecord record) {
        if (brings_its_own(record) && !is_in_place(site_, record)) {
            missing.push_back(record.entry.stored);
        }
        done.records.push_back(std::move(record));
    });
    std::erase_if(done.records, [&](const JournalRecord& record) {
        return std::ranges::count(missing, record.entry.stored) > 0;
    });
    if (!done.records.empty()) {
        write_file(stem + std::string(done_ending), {done});
    }
    return missing;
}

void Journal::recover(bool of_all_shares) {
    const std::vector<std::string> intents =
        files_ending_in((of_all_shares ? "" : "-" + tag_) + std::string(intent_ending));
    std::set<std::string> unfinished;
    for (const std::string& key : intents) {
        const std::string stem = key.substr(0, key.size() - intent_ending.size());
        if (!site_.store().open(stem + std::string(done_ending))) {
            const std::vector<std::string> missing = settle(stem);
            unfinished.insert(missing.begin(), missing.end());
        }
    }
    if (site_.is_remote() && !unfinished.empty()) {
        for_each_record(
            [&](const JournalRecord& record) { unfinished.erase(record.entry.stored); });
        for (const std::string& target : unfinished) {
            site_.remove_remains(target);
        }
    }
    if (!intents.empty() && site_.may_remove()) {
        std::ranges::for_each(intents, [&](const std::string& key) { site_.store().remove(key); });
        site_.store().flush();
    }
}

void Journal::require_same_manifest() const {
    if (manifest_base(site_.store()) != base_) {
        fail("another process has written {} meanwhile; run the command again",
             site_.store().name(manifest_key));
    }
}

Staged Journal::place_for(const std::string& target) {
    if (site_.is_remote()) {
        const VaultEntry entry{
            .listed = {.name = target}, .sha256 = Sha256().finish(), .stored = target};
        write_file(next_stem() + std::string(intent_ending),
                   {{.records = {{JournalRecord::Kind::announced, entry}}}});
    }
    return site_.place_for(target);
}

void Journal::add(Delivery delivery) {
    std::unique_lock lock(mutex_);
    waiting_bytes_ += delivery.counts.stored_bytes;
    waiting_.push_back(std::move(delivery));
    const int64_t most_bytes =
        site_.is_remote() ? most_batched_bytes_in_memory : most_batched_bytes;
    if (waiting_.size() >= most_batched || waiting_bytes_ >= most_bytes ||
        seconds_since(last_commit_) >= most_batched_seconds) {
        lock.unlock();
        commit();
    }
}

void Journal::commit() {
    std::vector<Delivery> batch;
    {
        const std::scoped_lock lock(mutex_);
        batch = std::exchange(waiting_, {});
        waiting_bytes_ = 0;
        last_commit_ = std::chrono::steady_clock::now();
    }
    const std::scoped_lock lock(committing_);
    while (!batch.empty()) {
        batch = publish(std::move(batch));
        std::ranges::for_each(batch, retarget);
    }
}

// Returns those whose names were taken.
std::vector<Delivery> Journal::publish(std::vector<Delivery> batch) {
    std::vector<Staged> staged;
    std::vector<std::string> folders;
    for (const Delivery& delivery : batch) {
        if (delivery.staged) {
            staged.push_back(*delivery.staged);
        } else if (const VaultEntry& entry = delivery.records.at(0).entry; entry.is_folder()) {
            folders.push_back(entry.stored);
        }
    }
    const std::string stem = next_stem();
    site_.secure(staged);
    write_file(stem + std::string(intent_ending), batch);
    const std::vector<bool> is_published = site_.publish(staged, folders);
    std::vector<Delivery> done;
    std::vector<Delivery> refused;
    size_t number = 0;
    for (Delivery& delivery : batch) {
        const bool is_refused = delivery.staged && !is_published[number++];
        (is_refused ? refused : done).push_back(std::move(delivery));
    }
    write_file(stem + std::string(done_ending), done);
    for (const Delivery& delivery : done) {
        log_.count(delivery.counts);
    }
    return refused;
}

} // namespace dicer
