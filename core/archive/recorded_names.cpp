#include "core/archive/recorded_names.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

constexpr size_t most_held_records = 12000;
constexpr int64_t run_step_bytes = 32 * KiB;

} // namespace

RecordedNames::RecordedNames(const Site& site, const Journal& journal, Path spill_folder)
    : site_(site), spill_folder_(std::move(spill_folder)) {
    journal.for_each_record([&](JournalRecord record) {
        if (held_.size() == most_held_records) {
            spill();
        }
        held_.push_back(std::move(record));
    });
    sort_held();
}

void RecordedNames::sort_held() {
    std::ranges::stable_sort(held_, [](const JournalRecord& a, const JournalRecord& b) {
        return is_listed_before(a.entry.path(), b.entry.path());
    });
}

void RecordedNames::spill() {
    sort_held();
    if (!spilled_) {
        spilled_ = File::temporary(spill_folder_);
    }
    std::string text;
    for (const JournalRecord& record : held_) {
        text += record_line(record);
    }
    const int64_t start = run_ends_.empty() ? 0 : run_ends_.back();
    spilled_->write_at(start, bytes_of(text));
    run_ends_.push_back(start + std::ssize(text));
    held_.clear();
}

RecordedNames::Reader::Reader(const RecordedNames& names) {
    const Store& vault = names.site_.store();
    if (auto manifest = vault.probe(manifest_key)) {
        ahead_ = manifest_.emplace(std::move(*manifest), vault.name(manifest_key)).next();
    }
    int64_t start = 0;
    for (const int64_t end : names.run_ends_) {
        LineReader run(range_of(*names.spilled_, start, end - start), run_step_bytes);
        runs_.push_back({[lines = std::move(run)]() mutable {
            const auto line = lines.next();
            return line ? std::optional(parse_record_line(*line)) : std::nullopt;
        }});
        start = end;
    }
    runs_.push_back({[&held = names.held_, number = size_t{0}]() mutable {
        return number < held.size() ? std::optional(held[number++]) : std::nullopt;
    }});
    for (Run& run : runs_) {
        run.ahead = run.next();
    }
}

RecordedNames::Reader::Run* RecordedNames::Reader::first_run() {
    Run* first = nullptr;
    for (Run& run : runs_) {
        if (run.ahead && (first == nullptr ||
                          is_listed_before(run.ahead->entry.path(), first->ahead->entry.path()))) {
            first = &run;
        }
    }
    return first;
}

std::optional<VaultName> RecordedNames::Reader::next() {
    VaultName name;
    while (name.versions.empty()) {
        Run* run = first_run();
        if (ahead_ && (run == nullptr ||
                       !is_listed_before(run->ahead->entry.path(), ahead_->newest().path()))) {
            name = std::move(*ahead_);
            ahead_ = manifest_->next();
        } else if (run == nullptr) {
            return std::nullopt;
        }
        for (; run != nullptr &&
               (name.versions.empty() || run->ahead->entry.path() == name.newest().path());
             run = first_run()) {
            apply_record(*std::exchange(run->ahead, run->next()), name);
            if (name.versions.empty() && ahead_) {
                break; // the next record may come after the manifest's next name
            }
        }
    }
    displaced_.mark(name);
    return name;
}

RootHashes RecordedNames::Reader::root_hashes() const {
    return manifest_ ? manifest_->root_hashes() : RootHashes{};
}

} // namespace dicer
