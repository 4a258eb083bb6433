#include "core/archive/storing.h"

#include "core/archive/output_plan.h"
#include "core/archive/set_members.h"
#include "core/array/text.h"
#include "core/dataset/unread_formats.h"
#include "core/job/job_loop.h"
#include "core/page/portrait.h"
#include "core/vault/progress_share.h"
#include "core/vault/side_by_side.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <array>
#include <thread>
#include <unordered_map>
#include <utility>

namespace dicer {
namespace {

// Up to this size, a source's output or copy is put together in memory.
constexpr int64_t in_memory_bytes = 2 * MiB;

// A user who sees these expects an image, so one that no format claims is damaged.
constexpr auto image_endings = std::to_array<std::string_view>(
    {".btf", ".czi", ".dcm",  ".dm3", ".dm4", ".dv",   ".h5",  ".hdf5", ".ims", ".lif", ".lsm",
     ".mrc", ".nd2", ".ndpi", ".nii", ".npy", ".nrrd", ".nxs", ".stk",  ".svs", ".tif", ".tiff"});

// Empty unless the file, which no format claims, seems to be an image.
std::string why_unread(const std::string& path, const File& file) {
    if (name_part(path).starts_with("._")) { // macOS's attributes of the file with that name
        return "";
    }
    std::string known = objection_to([&] { refuse_unread_format(path, file.head(KiB)); });
    const std::string ending = lower_case(Path(path).extension().string());
    if (known.empty() && std::ranges::count(image_endings, ending) > 0) {
        return file.size() == 0 ? "it is empty" : "it does not start as such a file does";
    }
    return known;
}

// Removes what was staged, unless it is handed on.
class StagedGuard {
public:
    explicit StagedGuard(const Site& site) : site_(site) {}
    StagedGuard(const StagedGuard&) = delete;
    StagedGuard& operator=(const StagedGuard&) = delete;
    ~StagedGuard() {
        if (staged) {
            site_.discard(*staged);
        }
    }

    std::optional<Staged> release() { return std::exchange(staged, std::nullopt); }

    std::optional<Staged> staged;

private:
    const Site& site_;
};

JournalRecord::Kind record_kind(const TreeFile* file) {
    return file != nullptr && file->is_lost ? JournalRecord::Kind::repaired
                                            : JournalRecord::Kind::stored;
}

bool is_new_version(const TreeFile* file) { return file->version > 1 && !file->is_lost; }

int64_t array_bytes(const Conversion& job) {
    int64_t bytes = 0;
    for (const PlannedArray& array : job.arrays()) {
        bytes += std::min(array.request.info.bytes(), max_array_bytes - bytes);
    }
    return bytes;
}

ImageSummary summary_of(const Conversion& job, const OriginalName& original) {
    const ArrayInfo& info = job.arrays()[main_array(job)].request.info;
    return {.source = original.source,
            .is_series = original.is_series,
            .shape = info.shape,
            .axes = join(axis_names(info.axes), ","),
            .type = type_name(info.type),
            .arrays = std::ssize(job.arrays()),
            .wells = job.sources.plate() ? std::ssize(job.sources.plate()->wells) : 0};
}

void require_sound(const ConvertResult& result) {
    for (const UnsoundOutput& output : result.unsound) {
        for (const Check& check : output.verdict.checks) {
            if (!check.failures.empty()) {
                fail("its output failed the check of {}: {}", check.name, check.failures[0]);
            }
        }
        fail("its output failed its check");
    }
}

// The conversion of one set, or of one file as a set of one.
class SetConverter {
public:
    SetConverter(const Storehouse& house, const FileSet& set, const Context& context)
        : house_(house), set_(set), guard_(house.site) {
        for (const std::string& path : set.original.files) {
            states_.push_back(state_before_reading(house.tree, path));
            source_bytes_ += states_.back().listed.size;
        }
        unless_changed([&] {
            job_.emplace(plan_output(house.request,
                                     {.tree = house.tree,
                                      .original = set.original,
                                      .stem = set.stem,
                                      .kept_files = rest_listing(house.tree, set.original, states_),
                                      .begin_output = [this] { return begin_output(); }},
                                     context));
        });
    }

    int64_t bytes() const { return std::max(source_bytes_, array_bytes(*job_)); }
    const std::string& target() const { return job_->request.destination; }
    const std::vector<std::string>& notices() const { return job_->notices; }

    Delivery convert(Progress& progress) {
        ConvertResult result;
        ImageSummary image = summary_of(*job_, set_.original);
        unless_changed([&] {
            result = run_conversion(*job_, {progress, [](std::string_view) {}});
            require_sound(result);
            image.thumbnail = store_thumbnail(*job_, *place_.store, place_.path);
        });
        require_same_states();
        image.source_files = std::ssize(states_);
        image.source_bytes = source_bytes_;
        const StoredDigest digest = seal();
        Delivery delivery{.records = records(result.kept_hashes), .counts = counts()};
        const auto first = std::ranges::find(
            delivery.records, set_.pending[0]->path,
            [](const JournalRecord& record) -> const std::string& { return record.entry.path(); });
        first->entry.digest = digest;
        first->entry.image = std::move(image);
        delivery.counts.stored_bytes = digest.bytes;
        delivery.staged = guard_.release();
        return delivery;
    }

    StoredCounts counts() const {
        return {.converted = std::ssize(set_.pending) + set_.files_ahead,
                .outputs = 1,
                .new_versions = std::ranges::count_if(set_.pending, is_new_version),
                .source_bytes = source_bytes_};
    }

private:
    void require_same_states() const {
        for (const FileState& state : states_) {
            require_same_state(house_.tree, state);
        }
    }

    // A file that is being written looks damaged.
    void unless_changed(const std::function<void()>& step) const {
        try {
            step();
        } catch (const std::exception&) {
            require_same_states();
            throw;
        }
    }

    WorkingPlace begin_output() {
        if (bytes() <= in_memory_bytes && !house_.request.common.verify) {
            memory_ = std::make_shared<MemoryStore>();
            place_.store = memory_;
        } else {
            guard_.staged = house_.journal.place_for(target());
            place_ = {.path = guard_.staged->path, .store = store_at(guard_.staged->path)};
        }
        return place_;
    }

    StoredDigest seal() {
        if (memory_) {
            DigestMaker maker;
            for (const auto& file : memory_->files()) {
                maker.add(file.first, *memory_->open(file.first));
            }
            guard_.staged = house_.site.stage(target(), memory_);
            return maker.digest();
        }
        place_.store->flush();
        StoredDigest digest = digest_of(*place_.store, job_->context.resources.threads);
        guard_.staged->files = digest.files;
        return digest;
    }

    // One for each file of the set. The manifest takes those that say something new.
    std::vector<JournalRecord> records(const std::vector<FileEnd>& hashes) const {
        std::unordered_map<std::string, const FileState*> states;
        for (const FileState& state : states_) {
            states.emplace(house_.tree / state.listed.name, &state);
        }
        std::unordered_map<std::string_view, const TreeFile*> pending;
        for (const TreeFile* file : set_.pending) {
            pending.emplace(file->path, file);
        }
        const std::string format = open_array(*job_, 0).dataset.description.format;
        std::vector<JournalRecord> all;
        for (const SourceFile& kept : job_->kept_files) {
            if (kept.listed.kind == Listed::Kind::file) {
                const FileState& state = *states.at(kept.path);
                const FileEnd& end = hashes.at(all.size());
                all.push_back({record_kind(pending[state.listed.name]),
                               {.listed = state.listed,
                                .sha256 = end.sha256,
                                .stamp = state.lasting_stamp(),
                                .stored = target(),
                                .member = kept.listed.name,
                                .is_restorable = end.kept_sha256.empty(),
                                .format = format}});
            }
        }
        return all;
    }

    const Storehouse& house_;
    const FileSet& set_;
    std::vector<FileState> states_;
    int64_t source_bytes_ = 0;
    StagedGuard guard_;
    std::optional<Conversion> job_;
    WorkingPlace place_;
    std::shared_ptr<MemoryStore> memory_;
};

// Hears a file's bytes, and stages them under this name.
std::string stage_copy(const Storehouse& house, const File& file, int64_t size,
                       const std::string& target, StagedGuard& guard, ProgressShare& share) {
    Sha256 hash;
    const auto copy_to = [&](Upload& upload) {
        int64_t done = 0;
        read_through(range_of(file, 0, size), [&](ConstBytes bytes) {
            hash.update(bytes);
            upload.write_at(done, bytes);
            share.reach(done += std::ssize(bytes));
        });
        upload.finish();
    };
    if (size <= in_memory_bytes) {
        const auto memory = std::make_shared<MemoryStore>();
        copy_to(*memory->create(""));
        guard.staged = house.site.stage(target, memory);
    } else {
        guard.staged = house.journal.place_for(target);
        const auto folder = store_at(guard.staged->path.parent_path());
        copy_to(*folder->create(guard.staged->path.filename()));
        folder->flush();
    }
    return hash.finish();
}

class TaskRunner {
public:
    TaskRunner(const Storehouse& house, const StoreTask& task, const Context& context,
               bool is_alone)
        : house_(house), task_(task), context_(context), is_alone_(is_alone),
          files_(task.set ? task.set->pending : std::vector{task.file}),
          share_(house.progress, pending_bytes()) {}

    TaskOutcome run() {
        TaskOutcome outcome = TaskOutcome::done;
        if (!task_.set) {
            outcome = store_alone(*task_.file, task_.objection);
        } else if (const auto objection = convert(*task_.set); !objection) {
            outcome = TaskOutcome::needs_all_resources;
        } else if (!objection->empty()) {
            const std::string& source = task_.set->original.source;
            house_.log.notice(source.empty() ? task_.file->path : source,
                              "the files of its set are stored one by one: " + *objection);
            for (const TreeFile* file : files_) {
                store_alone(*file, "");
            }
            outcome = TaskOutcome::set_fell_apart;
        } else if (house_.log.has_failed(task_.file->path)) {
            outcome = TaskOutcome::set_fell_apart;
        }
        if (outcome == TaskOutcome::done || outcome == TaskOutcome::set_fell_apart) {
            share_.reach(pending_bytes());
            house_.progress.files_done += std::ssize(files_);
        }
        return outcome;
    }

private:
    int64_t pending_bytes() const {
        int64_t bytes = 0;
        for (const TreeFile* file : files_) {
            bytes += file->size;
        }
        return bytes;
    }

    TaskOutcome store_alone(const TreeFile& file, std::string objection) {
        if (file.is_image && objection.empty()) {
            const TreeFolder& folder = *task_.folder;
            std::string stem = join_keys(
                folder.stored, folder.names.output_stem(name_part(file.path), file.output_number));
            if (task_.set && task_.set->namesake == file.path) {
                stem = task_.set->stem;
            }
            const auto own = convert({.original = {.source = file.path, .files = {file.path}},
                                      .format = file.format,
                                      .pending = {&file},
                                      .stem = stem});
            if (!own || own->empty()) {
                return own ? TaskOutcome::done : TaskOutcome::needs_all_resources;
            }
            if (file.is_taken_for_single && !task_.set) {
                return TaskOutcome::needs_second_look;
            }
            objection = *own;
        }
        deliver({&file}, [&] { return copy(file, objection); });
        return TaskOutcome::done;
    }

    // A failure to make it concerns only these files. One to record it ends the run.
    void deliver(const std::vector<const TreeFile*>& files,
                 const std::function<std::optional<Delivery>()>& make) const {
        std::optional<Delivery> delivery;
        try {
            delivery = make();
        } catch (const std::exception& error) {
            for (const TreeFile* file : files) {
                house_.log.fail(file->path, error_text(error));
            }
        }
        if (delivery) {
            house_.journal.add(std::move(*delivery));
        }
    }

    // Returns what keeps it from being converted, or nothing if it has to be tried alone.
    std::optional<std::string> convert(const FileSet& set) {
        std::optional<std::string> objection = "";
        if (!is_alone_ && pending_bytes() > small_job_bytes) {
            return std::nullopt;
        }
        deliver(set.pending, [&] {
            std::optional<Delivery> delivery;
            bool is_too_large = false;
            objection = objection_to([&] {
                SetConverter converter(house_, set, context_);
                is_too_large = !is_alone_ && converter.bytes() > small_job_bytes;
                if (!is_too_large) {
                    delivery = carry_out(converter, set);
                }
            });
            // It may only have lacked memory.
            if (is_too_large || (!is_alone_ && !objection->empty())) {
                objection.reset();
            }
            return delivery;
        });
        return objection;
    }

    std::optional<Delivery> carry_out(SetConverter& converter, const FileSet& set) {
        const std::string& path =
            set.original.source.empty() ? set.pending[0]->path : set.original.source;
        std::optional<Delivery> delivery;
        if (house_.request.is_dry_run) {
            const StoredCounts counts = converter.counts();
            house_.log.plan({.action = "convert",
                             .path = path,
                             .stored = converter.target(),
                             .files = std::ssize(set.original.files),
                             .is_new_version = counts.new_versions > 0});
            house_.log.count(counts);
        } else {
            Progress own;
            const std::jthread follower = is_alone_ ? share_.follow(own) : std::jthread();
            delivery = converter.convert(own);
        }
        for (const std::string& notice : converter.notices()) {
            // The manifest shows which axes were assumed, and `archive` cannot name them.
            if (notice.find("--axes") == std::string::npos) {
                house_.log.mention(path, notice);
            }
        }
        if (const Format* format = set.format != nullptr ? set.format : set.pending[0]->format;
            format != nullptr && !format->keep_notice.empty()) {
            house_.log.mention(path, std::string(format->keep_notice));
        }
        return delivery;
    }

    std::optional<Delivery> copy(const TreeFile& file, std::string objection) {
        const TreeFolder& folder = *task_.folder;
        const FileState state = state_before_reading(house_.tree, file.path);
        const File input = File::open(house_.tree / file.path);
        if (objection.empty() && file.format == nullptr && !folder.is_in_store) {
            objection = why_unread(file.path, input);
        }
        VaultEntry entry{
            .listed = state.listed,
            .stamp = state.lasting_stamp(),
            .stored = join_keys(folder.stored,
                                folder.names.copy_name(name_part(file.path), file.copy_number)),
            .notice = house_.log.shortened(objection).substr(0, most_notice_bytes)};
        const StoredCounts counts{.copied = 1,
                                  .unconverted_images = objection.empty() ? 0 : 1,
                                  .new_versions = is_new_version(&file) ? 1 : 0,
                                  .source_bytes = state.listed.size,
                                  .stored_bytes = state.listed.size};
        std::optional<Delivery> delivery;
        if (house_.request.is_dry_run) {
            house_.log.plan({.action = "copy",
                             .path = file.path,
                             .stored = entry.stored,
                             .is_new_version = is_new_version(&file)});
            house_.log.count(counts);
        } else {
            StagedGuard guard(house_.site);
            const std::string failure = objection_to([&] {
                entry.sha256 =
                    stage_copy(house_, input, state.listed.size, entry.stored, guard, share_);
            });
            require_same_state(house_.tree, state);
            if (!failure.empty()) {
                fail("{}", failure);
            }
            delivery = {guard.release(), {{record_kind(&file), std::move(entry)}}, counts};
        }
        if (!objection.empty()) {
            house_.log.notice(file.path, "copied, not converted: " + objection);
        }
        if (folder.is_in_store && is_new_version(&file)) {
            house_.log.mention(file.path, "its store has changed, and the vault's copy now mixes "
                                          "versions; `restore` gives the newest");
        }
        return delivery;
    }

    static constexpr size_t most_notice_bytes = 1000;

    const Storehouse& house_;
    const StoreTask& task_;
    const Context& context_;
    bool is_alone_;
    std::vector<const TreeFile*> files_;
    ProgressShare share_;
};

} // namespace

TaskOutcome carry_out_task(const Storehouse& house, const StoreTask& task, const Context& context,
                           bool is_alone) {
    return TaskRunner(house, task, context, is_alone).run();
}

} // namespace dicer
