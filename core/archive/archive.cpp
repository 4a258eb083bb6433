#include "core/archive/archive.h"

#include "core/archive/archive_pass.h"
#include "core/archive/root_files.h"
#include "core/archive/vault_place.h"
#include "core/job/teamwork.h"
#include "core/system/interrupt.h"
#include "core/system/lookahead.h"
#include "core/vault/end_mark.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace dicer {
namespace {

// A batch that waits to be published, the one before it, and the records that are being sorted.
constexpr int64_t journal_bytes = 16 * MiB;

// What one process does: a share, or all that is left and then the manifest.
class ArchiveRun {
public:
    ArchiveRun(const ArchiveRequest& request, std::optional<Share> share, Context context,
               ArchiveLog& log, Progress& progress)
        : request_(request), share_(share), context_(std::move(context)), log_(log),
          progress_(progress), tree_(checked_tree(request.source, request.destination)),
          site_(is_url(request.destination)
                    ? remote_site(request.destination)
                    : local_site(request.destination, !request.common.policy.no_sync)),
          naming_{
              .suffixes = {request.common.format->suffixes[0], request.plain_format->suffixes[0]},
              .needs_plain_text = site_->is_remote()},
          charge_(context_.budget.charge(site_->is_remote() ? remote_bytes + journal_bytes : 0)) {
        context_.resources.team = nullptr;
        log.set_tree(tree_);
        for (const std::string& pattern : request.series) {
            rules_.emplace_back(pattern, request.source, tree_);
        }
    }

    void run() {
        open_vault();
        Journal journal(*site_, share_tag(share_), log_);
        if (is_working_) {
            journal.recover(!share_);
        }
        const bool has_news = store_news(journal);
        if (request_.is_dry_run) {
            return;
        }
        if (share_) {
            return note_share_done(*site_, *share_);
        }
        if (has_news || lacks_root_files_) {
            begin_work();
        }
        if (is_working_) {
            finish(journal);
        }
    }

private:
    void open_vault() {
        const bool finishes = request_.common.policy.finishes;
        if (!is_vault_already(*site_) && finishes) {
            fail("{} is no vault yet; run each --part K/N before --finish", site_->name());
        }
        if (!request_.is_dry_run) {
            site_->lock(share_);
        }
        if (finishes) {
            require_shares_done(*site_);
        }
        is_continued_ = share_ || (site_->has(vault_work_key) && !has_end_mark(site_->store()));
        const bool is_new = !is_vault_already(*site_);
        if (request_.is_dry_run) {
            return;
        }
        if (is_new || is_continued_) {
            begin_work();
        }
        if (is_new) {
            write_empty_manifest(*site_);
        }
        if (share_) {
            note_share_begun(*site_, *share_);
        }
    }

    void begin_work() {
        if (!request_.is_dry_run && !std::exchange(is_working_, true)) {
            site_->begin_work(share_tag(share_));
            if (has_end_mark(site_->store())) {
                set_end_mark(site_->store(), false);
            }
            context_.resources.spill_folder = site_->spill_folder();
        }
    }

    RecordedNames recorded(const Journal& journal) const {
        return {*site_, journal, context_.resources.spill_folder};
    }

    // Returns whether anything differed.
    bool store_news(Journal& journal) {
        WalkSettings walk{.tree = tree_,
                          .site = *site_,
                          .formats = *context_.formats,
                          .naming = naming_,
                          .wants_restorable = request_.common.output.keep == Keep::exact,
                          .adopts_folders = is_continued_};
        const RecordedNames before = recorded(journal);
        if (!count_work(walk, before)) {
            return false;
        }
        begin_work();
        const Storehouse house{request_, tree_, *site_, journal, log_, progress_};
        PassSettings settings{.walk = walk, .rules = rules_, .share = share_};
        if (run_archive_pass(house, settings, before, context_) && !share_ &&
            !request_.is_dry_run) {
            settings.is_first = false;
            run_archive_pass(house, settings, recorded(journal), context_);
        }
        return true;
    }

    // A first walk only looks. It also reads the whole manifest before anything relies on it.
    bool count_work(const WalkSettings& walk, const RecordedNames& names) {
        int64_t files = 0;
        int64_t bytes = 0;
        bool has_records = false;
        std::vector<const SeriesRule*> unmatched;
        for (const SeriesRule& rule : rules_) {
            unmatched.push_back(&rule);
        }
        const WalkResult result =
            walk_tree(walk, names, share_ ? nullptr : &log_, [&](const FolderContents& contents) {
                has_records = has_records || !contents.records.empty();
                for (const TreeFile& file : contents.files) {
                    if (file.standing != TreeFile::Standing::unchanged) {
                        ++files;
                        bytes += file.size;
                    }
                    std::erase_if(unmatched, [&](const SeriesRule* rule) {
                        return rule->series_of(file.path).has_value();
                    });
                }
            });
        for (size_t n = 0; n < unmatched.size() && !share_; ++n) {
            log_.notice("", fmt::format("--series '{}' matches no file", unmatched[n]->text()));
        }
        counts_ = result.counts;
        log_.set_counts(counts_);
        lacks_root_files_ =
            result.root_hashes.sums.empty() || !site_->has(sums_key) || !site_->has(page_key);
        progress_.files_total = progress_.files_done + files;
        progress_.total = progress_.done + bytes;
        return files > 0 || has_records;
    }

    void finish(Journal& journal) {
        if (site_->is_remote() && site_->may_remove()) { // for what a failed conversion has left
            journal.recover(true);
        }
        // A run that died may have replaced some of the root files.
        if (journal.has_records() || lacks_root_files_ || is_continued_) {
            journal.require_same_manifest();
            counts_.not_restorable = write_root_files(*site_, recorded(journal), log_.report());
            log_.set_counts(counts_);
        }
        site_->end_work();
    }

    const ArchiveRequest& request_;
    std::optional<Share> share_;
    Context context_;
    ArchiveLog& log_;
    Progress& progress_;
    Path tree_;
    std::unique_ptr<Site> site_;
    NamingRules naming_;
    Budget::Charge charge_;
    std::vector<SeriesRule> rules_;
    bool is_continued_ = false; // it adds to the work of other processes
    bool is_working_ = false;
    bool lacks_root_files_ = false;
    TreeCounts counts_;
};

// Each rank writes a share. The first then finishes, and tries again whatever failed.
void archive_in_team(Team& team, const ArchiveRequest& request, const Context& context,
                     ArchiveLog& log, Progress& progress) {
    const auto ignore = [](const auto&) {};
    ArchiveLog own;
    own.on_problem = own.on_notice = ignore;
    if (!request.is_dry_run) {
        run_or_fail_together(&team, [&] {
            ArchiveRun(request, Share{team.rank, team.size}, context, own, progress).run();
        });
    }
    for (const Json& share : gather_json(team, own.share_json())) {
        log.add_share(share);
    }
    run_or_fail_together(&team, [&] {
        if (team.rank == 0) {
            ArchiveRun(request, std::nullopt, context, log, progress).run();
        }
    });
}

} // namespace

void run_archive(const ArchiveRequest& request, const Context& context, ArchiveLog& log,
                 Progress& progress) {
    const OnInterrupt advice([&] {
        return request.is_dry_run ? "" : "what is stored is kept: run the same command to go on";
    });
    progress.counts_files = true;
    if (Team* team = context.resources.team) {
        return archive_in_team(*team, request, context, log, progress);
    }
    ArchiveRun(request, request.common.policy.share, context, log, progress).run();
}

} // namespace dicer
