#include "core/archive/archive_pass.h"

#include "core/codec/hash.h"
#include "core/page/portrait.h"
#include "core/vault/side_by_side.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <utility>

namespace dicer {
namespace {

// Folders are taken together until they have this many names, to keep every thread busy.
constexpr size_t names_at_once = 4096;
// In the walk's list and tables, and as a task.
constexpr int64_t bytes_per_name = 600;

class ArchivePass {
public:
    ArchivePass(const Storehouse& house, const PassSettings& settings, const Context& context)
        : house_(house), settings_(settings), context_(context),
          finder_(house.tree, settings.rules, settings.is_first,
                  settings.is_first && !house.request.is_dry_run, house.log) {}

    void add(FolderContents contents) {
        const auto is_unchanged = [](const TreeFile& file) {
            return file.standing == TreeFile::Standing::unchanged;
        };
        if (records_names()) {
            for (JournalRecord& record : contents.records) {
                if (VaultEntry& entry = record.entry; entry.is_folder() && !entry.format.empty()) {
                    entry.image = summarise_store(house_.tree / entry.path(), context_);
                }
                house_.journal.add({.records = {std::move(record)}});
            }
        }
        if (!std::ranges::all_of(contents.files, is_unchanged)) {
            name_count_ += contents.files.size();
            folders_.push_back(std::move(contents));
        }
        if (name_count_ >= names_at_once) {
            store_folders();
        }
    }

    bool finish() {
        store_folders();
        return has_left_files_;
    }

private:
    // Shares leave folders and links to the run that finishes.
    bool records_names() const { return !settings_.share && !house_.request.is_dry_run; }

    bool is_own(const std::string& path) const {
        if (!settings_.share) {
            return true;
        }
        Xxh3 hash;
        hash.update(bytes_of(path));
        const std::string digits = hash.text();
        uint32_t number = 0;
        std::from_chars(digits.data(), digits.data() + 2 * sizeof(number), number, 16);
        return number % settings_.share->count == settings_.share->number;
    }

    void count_as_done(const TreeFile& file) const {
        ++house_.progress.files_done;
        house_.progress.done += file.size;
    }

    void store_folders() {
        const auto charge = context_.budget.charge(
            static_cast<int64_t>(std::exchange(name_count_, 0)) * bytes_per_name);
        settle_suspects();
        const std::vector<StoreTask> tasks = finder_.tasks_for(folders_, context_);
        for (const TreeFile* file : finder_.take_stored_earlier()) {
            count_as_done(*file);
        }
        side_by_side(std::ssize(tasks), context_,
                     [&](int64_t number, const Context& own, bool is_alone) {
                         return run_task(tasks[number], own, is_alone);
                     });
        folders_.clear();
        house_.journal.commit();
    }

    bool run_task(const StoreTask& task, const Context& context, bool is_alone) {
        // The first of a set's files is the same for every share, whatever the others have done.
        if (!is_own(task.set ? task.set->original.files[0] : task.file->path) ||
            house_.log.has_failed(task.file->path)) {
            for (const TreeFile* file : task.set ? task.set->pending : std::vector{task.file}) {
                count_as_done(*file);
            }
            return true;
        }
        if (is_alone) { // it may take hours
            house_.journal.commit();
        }
        const TaskOutcome outcome = carry_out_task(house_, task, context, is_alone);
        if (outcome == TaskOutcome::needs_second_look ||
            (outcome == TaskOutcome::set_fell_apart && task.set->files_ahead > 0)) {
            has_left_files_ = true;
        }
        return outcome != TaskOutcome::needs_all_resources;
    }

    void settle_suspects() {
        std::vector<std::pair<TreeFolder*, TreeFile*>> suspects;
        for (FolderContents& contents : folders_) {
            for (TreeFile& file : contents.files) {
                if (file.standing == TreeFile::Standing::suspect) {
                    suspects.emplace_back(contents.folder.get(), &file);
                }
            }
        }
        side_by_side(std::ssize(suspects), context_, [&](int64_t number, const Context&, bool) {
            settle(*suspects[number].second);
            return true;
        });
        for (const auto& [folder, file] : suspects) {
            if (file->is_lost) { // it takes its old place
                file->version = file->newest->version;
                folder->names.release(name_part(file->newest->stored));
            }
            file->newest.reset();
        }
    }

    // Reads it, to learn whether more than its stamp has changed.
    void settle(TreeFile& file) const {
        VaultEntry& newest = *file.newest;
        bool is_same = true;
        try {
            if (file.is_lost || is_own(file.path)) {
                const FileState state = state_before_reading(house_.tree, file.path);
                const File input = File::open(house_.tree / file.path);
                is_same = sha256_of(range_of(input, 0, state.listed.size)) == newest.sha256;
                require_same_state(house_.tree, state);
                newest.listed = state.listed;
                newest.stamp = state.lasting_stamp();
                newest.is_dropped = false;
            }
        } catch (const std::exception&) {
            is_same = false; // the attempt to store it will tell why
        }
        file.is_lost = file.is_lost && is_same;
        if (!is_same || file.is_lost) {
            file.standing = TreeFile::Standing::pending;
            return;
        }
        file.standing = TreeFile::Standing::unchanged;
        count_as_done(file);
        if (is_own(file.path) && !house_.request.is_dry_run) {
            house_.journal.add({.records = {{JournalRecord::Kind::touched, newest}}});
        }
    }

    const Storehouse& house_;
    const PassSettings& settings_;
    const Context& context_;
    SetFinder finder_;
    std::vector<FolderContents> folders_;
    size_t name_count_ = 0;
    std::atomic<bool> has_left_files_ = false;
};

} // namespace

bool run_archive_pass(const Storehouse& house, const PassSettings& settings,
                      const RecordedNames& recorded, const Context& context) {
    ArchivePass pass(house, settings, context);
    walk_tree(settings.walk, recorded, settings.share ? nullptr : &house.log,
              [&](FolderContents contents) { pass.add(std::move(contents)); });
    return pass.finish();
}

} // namespace dicer
