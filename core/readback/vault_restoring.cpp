#include "core/readback/vault_restoring.h"

#include "core/keep/source_files.h"
#include "core/readback/holding_restoring.h"
#include "core/readback/version_choice.h"
#include "core/store/files.h"
#include "core/store/opening_ahead.h"
#include "core/vault/manifest.h"
#include "core/vault/progress_share.h"
#include "core/vault/side_by_side.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

// So many bytes wait at most, and are written again after a kill, unless one output has more.
constexpr int64_t most_waiting_bytes = 4 * GiB;

struct Returning {
    std::string stored;
    int64_t bytes = 0;
    std::vector<ReturningFile> files;
};

class VaultRestore {
public:
    VaultRestore(const VaultRestoreRequest& request, const Context& context, Progress& progress)
        : request_(request), context_(context), progress_(progress), vault_(request.common.output),
          store_(store_at(vault_)), choice_(request.paths, request.takes_earlier) {}

    VaultRestoreResult run() {
        is_salvaging_ = !has_whole_manifest(*store_);
        if (is_salvaging_ && !request_.common.allows_omissions) {
            damaged("{} was changed or cut short; --partial restores what it still lists",
                    store_->name(manifest_key));
        }
        survey();
        tree_.emplace(request_.common.folder);
        attempt([&] { read_names([&](VaultName& name) { add(name); }); });
        for (Holding& holding : gatherer_.take_incomplete()) {
            queue(std::move(holding));
        }
        restore_queued();
        attempt(
            [&] { tree_->finish([&](const std::string& problem) { problems_.add(problem); }); });
        result_.problems = problems_.lines();
        return std::move(result_);
    }

private:
    bool attempt(const std::function<void()>& step) {
        try {
            step();
            return true;
        } catch (const std::exception& error) {
            problems_.add(error_text(error));
            return false;
        }
    }

    RootHashes read_names(const std::function<void(VaultName&)>& visit) const {
        if (is_salvaging_) {
            salvage_manifest(*store_, visit);
            return {};
        }
        ManifestReader manifest(*store_);
        while (auto name = manifest.next()) {
            visit(*name);
        }
        return manifest.root_hashes();
    }

    void survey() {
        progress_.counts_files = true;
        const RootHashes root_hashes = read_names([&](const VaultName& name) {
            choice_.survey(name);
            for (const VaultEntry& version : name.versions) {
                gatherer_.expect(version);
                if (version.is_file() && choice_.gives(name, version)) {
                    ++progress_.files_total;
                    progress_.total =
                        std::min(progress_.total + version.listed.size, max_array_bytes);
                }
            }
        });
        choice_.require_all_found(vault_);
        if (is_salvaging_) {
            problems_.add(fmt::format("{} is damaged, so files may be missing, older or misnamed; "
                                      "sha256sum -c with the vault's {} tells which",
                                      store_->name(manifest_key), sums_key));
        } else if (root_hashes.sums.empty()) {
            problems_.add(fmt::format("{}: no run of archive has finished, so it holds only part "
                                      "of its tree",
                                      vault_));
        } else if (store_->can_list() && has_unfinished_run(vault_)) {
            context_.on_notices({fmt::format("{}: the last run of archive has not finished; what "
                                             "it has yet to list does not come back",
                                             vault_)});
        }
    }

    void add(VaultName& name) {
        const std::vector<std::string> places = choice_.places(name);
        for (size_t n = 0; n < places.size(); ++n) {
            const VaultEntry& version = name.versions[n];
            if (is_earlier(name, version) && choice_.is_chosen(version.path())) {
                result_.earlier.push_back({version.listed, version.version, places[n]});
            }
        }
        for (size_t n = 0; n < places.size(); ++n) {
            VaultEntry& version = name.versions[n];
            version.listed.name = places[n];
            const bool is_wanted = !places[n].empty() && attempt([&] { make_way(version); });
            if (!version.is_file()) {
                continue;
            }
            if (auto holding = gatherer_.add(std::move(version), is_wanted)) {
                queue(std::move(*holding));
            }
        }
    }

    // A folder or a link is made at once.
    void make_way(const VaultEntry& version) {
        if (is_salvaging_) {
            make_unlisted_folder(std::string(folder_part(version.path())));
        }
        tree_->admit(version.path());
        if (version.is_folder() ? tree_->add_folder(version.listed)
                                : !version.is_file() && tree_->add_link(version.listed)) {
            note_new(version.path());
        }
    }

    void make_unlisted_folder(const std::string& path) {
        if (!path.empty() && !is_present(request_.common.folder / path)) {
            make_way({.listed = {.kind = Listed::Kind::folder, .name = path}});
        }
    }

    void note_new(const std::string& path) {
        if (folder_part(path).empty()) {
            result_.written.names.push_back(path);
        }
    }

    void queue(Holding holding) {
        std::erase_if(holding.files, [](const HeldFile& file) { return !file.is_wanted; });
        if (holding.files.empty()) {
            return;
        }
        Returning returning{.stored = holding.stored, .bytes = holding.bytes()};
        for (HeldFile& file : holding.files) {
            returning.files.push_back({.held = std::move(file)});
        }
        queued_files_ += std::ssize(returning.files);
        queued_bytes_ += returning.bytes;
        queued_.push_back(std::move(returning));
        if (queued_files_ >= most_queued_files || queued_bytes_ >= most_waiting_bytes) {
            restore_queued();
        }
    }

    void look_before_staging(ReturningFile& file) const {
        try {
            file.is_there = tree_->has_file(file.held.listed, file.held.sha256);
        } catch (const std::exception& error) {
            file.problem = error_text(error);
        }
        if (!file.is_settled() && !file.held.is_restorable && !request_.common.allows_omissions) {
            file.problem = "--keep rest stored the values of its compressed pixels but not their "
                           "bytes; --partial writes all else of it";
        }
    }

    bool stage(Returning& returning, const Context& own, bool is_alone) const {
        const bool is_output = !returning.files[0].held.member.empty();
        if (!is_alone && is_output && returning.bytes > small_job_bytes) {
            return false;
        }
        for (ReturningFile& file : returning.files) {
            if (!file.is_settled()) {
                look_before_staging(file);
            }
        }
        ProgressShare share(progress_, returning.bytes);
        try {
            Progress of_holding;
            const std::jthread follower = is_alone ? share.follow(of_holding) : std::jthread();
            stage_files(returning.files, vault_, returning.stored, *tree_, own, of_holding);
        } catch (const std::exception& error) {
            if (!is_alone && is_output) {
                return false; // it may need more memory
            }
            for (ReturningFile& file : returning.files) {
                file.problem = file.is_settled() ? file.problem : error_text(error);
            }
        }
        progress_.files_done += std::ssize(returning.files);
        share.reach(returning.bytes);
        return true;
    }

    void restore_queued() {
        const Budget::Charge charge = context_.budget.charge(queued_files_ * queued_file_bytes);
        std::vector<Returning> batch = std::exchange(queued_, {});
        queued_files_ = queued_bytes_ = 0;
        OpeningAhead ahead(store_->is_remote() ? std::ssize(batch) : 0, [&](int64_t number) {
            return open_held_ahead(*store_, batch[number].stored, batch[number].files[0].held);
        });
        side_by_side(std::ssize(batch), context_,
                     [&](int64_t number, const Context& own, bool is_alone) {
                         const auto held = ahead.reach(number);
                         return stage(batch[number], own, is_alone);
                     });
        std::vector<ReturningFile*> whole;
        std::vector<Path> waiting;
        for (Returning& returning : batch) {
            for (ReturningFile& file : returning.files) {
                result_.already_there += file.is_there ? 1 : 0;
                if (!file.waiting.empty()) {
                    whole.push_back(&file);
                    waiting.push_back(file.waiting);
                } else if (!file.is_there) {
                    const std::string place = request_.common.folder / file.held.listed.name;
                    problems_.add(file.problem.starts_with(place)
                                      ? file.problem
                                      : fmt::format("{}: {}", place, file.problem));
                }
            }
        }
        if (attempt([&] { tree_->sync(waiting); })) {
            for (ReturningFile* file : whole) {
                attempt([&] { publish(*file); });
            }
        }
    }

    void publish(ReturningFile& file) {
        Listed& listed = file.held.listed;
        if (!file.held.is_restorable) {
            listed.modified.reset(); // or a backup tool would take it for the original
        }
        tree_->publish(file.waiting, listed);
        RestoreResult& written = result_.written;
        ++written.files;
        written.bytes += listed.size;
        if (!file.held.is_restorable) {
            written.incomplete.push_back(listed.name);
        }
        note_new(listed.name);
    }

    const VaultRestoreRequest& request_;
    const Context& context_;
    Progress& progress_;
    const std::string& vault_;
    std::shared_ptr<const Store> store_;
    bool is_salvaging_ = false; // from a damaged manifest
    VersionChoice choice_;
    HoldingGatherer gatherer_;
    std::optional<RestoredTree> tree_;
    std::vector<Returning> queued_;
    int64_t queued_files_ = 0;
    int64_t queued_bytes_ = 0;
    CappedLines problems_;
    VaultRestoreResult result_;
};

} // namespace

VaultRestoreResult restore_vault(const VaultRestoreRequest& request, const Context& context,
                                 Progress& progress) {
    const RestoreRequest& common = request.common;
    require_local_folder(common.folder);
    const auto with_slash = [](const std::string& path) {
        return (Path(resolved_path(path)) / "").string();
    };
    if (with_slash(common.folder).starts_with(with_slash(common.output))) {
        fail("{} lies in the vault; restore it somewhere else", common.folder.string());
    }
    return VaultRestore(request, context, progress).run();
}

} // namespace dicer
