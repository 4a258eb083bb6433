#include "core/readback/vault_check.h"

#include "core/job/own_copy.h"
#include "core/readback/holding_check.h"
#include "core/readback/tree_reader.h"
#include "core/store/files.h"
#include "core/store/opening_ahead.h"
#include "core/vault/original.h"
#include "core/vault/progress_share.h"
#include "core/vault/side_by_side.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace dicer {
namespace {

constexpr const char* errors_check = "all could be checked";
// From this size on, the portions share an output's chunks.
constexpr int64_t least_shared_output_bytes = 256 * MiB;

// Keeps step with the manifest, and finds what the tree has that the manifest lacks.
class TreeMatcher {
public:
    TreeMatcher(const Path& tree, const FormatTable& formats, CappedLines& unheld)
        : tree_(tree), formats_(formats), unheld_(unheld),
          reader_(tree, [this](const std::string& problem) { unheld_.add(problem); }) {
        advance();
    }

    // Whether the tree has this file, with the size of its newest version. The bytes are the
    // caller's to compare.
    bool has_file(const VaultName& name) {
        const Listed& held = name.newest().listed;
        while (next_ && is_listed_before(next_->listed.name, held.name)) {
            note_absent();
        }
        if (!next_ || next_->listed.name != held.name) {
            note_if_left_store(name);
            return false;
        }
        const Listed& found = next_->listed;
        const bool is_alike = !name.is_displaced && found.kind == held.kind &&
                              found.size == held.size && found.target == held.target;
        if (!is_alike) {
            unheld_.add(has_changed_text(tree_ / found.name));
        } else if (found.modified != held.modified || found.mode != held.mode) {
            ++touched_;
        }
        advance();
        return is_alike && held.kind == Listed::Kind::file;
    }

    void finish() {
        while (next_) {
            note_absent();
        }
    }

    // A proof may take hours, and the instrument may still be writing.
    void look_again() {
        std::ranges::sort(states_);
        TreeReader again(tree_, [&](const std::string& problem) { unheld_.add(problem); });
        while (const auto found = again.next()) {
            if (!std::ranges::binary_search(states_, found->state)) {
                unheld_.add((tree_ / found->listed.name).string() +
                            " was written while the tree was verified");
            }
        }
    }

    int64_t files() const { return files_; }
    int64_t touched() const { return touched_; }

private:
    void advance() {
        next_ = reader_.next();
        if (next_) {
            states_.push_back(next_->state);
            files_ += next_->listed.kind == Listed::Kind::file ? 1 : 0;
        }
    }

    void note_absent() {
        unheld_.add((tree_ / next_->listed.name).string() + " is not in the vault");
        advance();
    }

    void note_if_left_store(const VaultName& name) {
        const VaultEntry& held = name.newest();
        if (name.is_displaced || !held.is_file()) {
            return;
        }
        if (const std::string_view folder = folder_part(held.path()); folder != probed_folder_) {
            probed_folder_ = folder;
            is_in_store_ = is_part_of_store(tree_, folder, formats_);
        }
        if (is_in_store_) {
            unheld_.add((tree_ / held.path()).string() +
                        " has left its store, and a restore would put it back");
        }
    }

    const Path& tree_;
    const FormatTable& formats_;
    CappedLines& unheld_;
    TreeReader reader_;
    std::optional<FoundName> next_;
    std::vector<uint64_t> states_;
    std::optional<std::string> probed_folder_;
    bool is_in_store_ = false; // that folder
    int64_t files_ = 0;
    int64_t touched_ = 0; // names with another time or mode than the recorded one
};

class VaultCheck {
public:
    VaultCheck(const VaultCheckRequest& request, const Context& context, Progress& progress)
        : request_(request), context_(context), progress_(progress),
          store_(store_at(request.vault)) {}

    VaultFindings run() {
        try {
            const VaultSurvey survey(*store_, gatherer_);
            result_.counts = survey.counts();
            progress_.counts_files = true;
            progress_.files_total = result_.counts.held_files / request_.portion.count;
            progress_.total = result_.counts.held_bytes / request_.portion.count;
            check_as_a_whole(survey);
            check_entries();
        } catch (const Damage& damage) {
            result_.verdict = {.checks = {{"manifest", {damage.what()}}}};
            return std::move(result_);
        }
        report();
        return std::move(result_);
    }

private:
    struct Queued {
        Holding holding;
        Portion portion;
    };

    bool has_tree() const { return !request_.tree.empty(); }

    void attempt(const std::function<void()>& step) {
        try {
            step();
        } catch (const std::exception& error) {
            errors_.add(error_text(error));
        }
    }

    void check_as_a_whole(const VaultSurvey& survey) {
        std::vector<Check>& checks = result_.verdict.checks;
        checks = {{"manifest"}, {"finished"}};
        const bool is_finished = survey.has_finished_run() && !has_unfinished_run(request_.vault);
        if (!is_finished) {
            checks.back().failures = {"it is unfinished; run `dicer archive` again"};
        }
        if (request_.portion.number > 0) {
            return;
        }
        if (is_finished) {
            attempt([&] { checks.push_back({"root files", survey.root_file_failures()}); });
            attempt([&] { look_for_strays(survey); });
        }
        if (has_tree() && !is_url(request_.vault)) {
            attempt([&] {
                const std::string shared = shared_with_source(FileNames(request_.tree),
                                                              FileNames(request_.vault), context_);
                checks.push_back({"own copy", std::vector(shared.empty() ? 0 : 1, shared)});
            });
        }
    }

    void look_for_strays(const VaultSurvey& survey) {
        CappedLines strays;
        survey.for_each_stray([&](const std::string& key, bool is_in_store) {
            if (is_in_store) {
                damage_.add(store_->name(key) + " was added to a store that the vault holds");
            } else {
                strays.add(key);
            }
        });
        result_.strays = strays.lines();
    }

    void check_entries() {
        if (has_tree()) {
            matcher_.emplace(request_.tree, *context_.formats, unheld_);
        }
        ManifestReader manifest(*store_);
        while (auto name = manifest.next()) {
            const bool is_in_tree = matcher_ && matcher_->has_file(*name);
            for (VaultEntry& version : name->versions) {
                if (!version.is_file()) {
                    continue;
                }
                const bool is_wanted = is_in_tree && &version == &name->newest();
                if (auto holding = gatherer_.add(std::move(version), is_wanted)) {
                    queue(std::move(*holding));
                }
            }
        }
        for (Holding& holding : gatherer_.take_incomplete()) {
            queue(std::move(holding));
        }
        check_queued();
        if (matcher_) {
            matcher_->finish();
        }
        if (matcher_ && unheld_.count() == 0) {
            matcher_->look_again();
        }
    }

    // The portions take turns to be a holding's first, or its only one.
    void queue(Holding holding) {
        const Portion& own = request_.portion;
        const int64_t turn = (own.number + holdings_++) % own.count;
        const bool is_shared = holding.is_output() && holding.bytes() >= least_shared_output_bytes;
        if (!is_shared && turn > 0) {
            return;
        }
        queued_files_ += std::ssize(holding.files);
        queued_.push_back(
            {std::move(holding), {.number = turn, .count = is_shared ? own.count : 1}});
        if (queued_files_ >= most_queued_files) {
            check_queued();
        }
    }

    void check_queued() {
        const Budget::Charge charge =
            context_.budget.charge(std::exchange(queued_files_, 0) * queued_file_bytes);
        OpeningAhead ahead(store_->is_remote() ? std::ssize(queued_) : 0, [&](int64_t number) {
            const Holding& holding = queued_[number].holding;
            return open_held_ahead(*store_, holding.stored, holding.files[0]);
        });
        side_by_side(std::ssize(queued_), context_,
                     [&](int64_t number, const Context& own, bool is_alone) {
                         const auto held = ahead.reach(number);
                         return check(queued_[number], own, is_alone);
                     });
        queued_.clear();
    }

    bool check(const Queued& job, const Context& own, bool is_alone) {
        const Holding& holding = job.holding;
        const bool may_need_more = !is_alone && holding.is_output();
        if (may_need_more && holding.bytes() > small_job_bytes) {
            return false;
        }
        const int64_t bytes = holding.bytes() / job.portion.count;
        ProgressShare share(progress_, bytes);
        Progress of_holding;
        std::jthread follower = is_alone ? share.follow(of_holding) : std::jthread();
        const HoldingFindings found =
            check_holding(holding, request_.vault, request_.tree, job.portion, own, of_holding);
        follower = {};
        if (may_need_more && !found.errors.empty()) {
            return false;
        }
        share.reach(bytes);
        progress_.files_done += job.portion.number == 0 ? std::ssize(holding.files) : 0;
        const std::scoped_lock lock(mutex_);
        damage_.add(found.damage);
        unheld_.add(found.unheld);
        errors_.add(found.errors);
        without_values_ += found.without_values;
        Verdict& verdict = result_.verdict;
        verdict.compared += found.compared;
        verdict.differences.count += found.differences.count;
        if (!verdict.differences.first) {
            verdict.differences.first = found.differences.first;
        }
        return true;
    }

    void report() {
        Verdict& verdict = result_.verdict;
        verdict.checks.push_back({"stored files", damage_.lines()});
        if (matcher_) {
            verdict.checks.push_back({"source", unheld_.lines()});
            result_.tree_files = matcher_->files();
        }
        verdict.checks.push_back({errors_check, errors_.lines()});
        if (matcher_ && matcher_->touched() > 0) {
            verdict.unchecked.push_back(fmt::format(
                "times and modes; {} name(s) have others than the vault", matcher_->touched()));
        }
        if (without_values_ > 0) {
            verdict.unchecked.push_back(
                fmt::format("the values of {} file(s), as others of their sets are gone or have "
                            "changed; their bytes were compared",
                            without_values_));
        }
        if (unheld_.count() > 0 && damage_.count() == 0) {
            verdict.advice = "`dicer archive` stores what is new or has changed";
        }
        if (verdict.passed()) {
            verdict.way_back = result_.counts.not_restorable > 0
                                   ? WayBack::without_compressed_pixels
                                   : WayBack::whole;
        }
    }

    const VaultCheckRequest& request_;
    const Context& context_;
    Progress& progress_;
    std::shared_ptr<const Store> store_;
    HoldingGatherer gatherer_;
    std::optional<TreeMatcher> matcher_;
    std::vector<Queued> queued_;
    int64_t queued_files_ = 0;
    int64_t holdings_ = 0;
    std::mutex mutex_; // for all below, while jobs run
    CappedLines damage_;
    CappedLines unheld_;
    CappedLines errors_;
    int64_t without_values_ = 0;
    VaultFindings result_;
};

} // namespace

bool is_undecided(const Verdict& verdict) {
    return !verdict.passed() && std::ranges::all_of(verdict.checks, [](const Check& check) {
        return check.failures.empty() || check.name == errors_check;
    });
}

VaultFindings check_vault(const VaultCheckRequest& request, const Context& context,
                          Progress& progress) {
    if (is_url(request.vault) && !request.vault.starts_with("s3://")) {
        fail("{} is a vault that cannot be listed; download it first", request.vault);
    }
    if (!request.tree.empty() && (is_url(request.tree) || !is_directory(request.tree))) {
        fail("{} is a vault, and {} is no folder on this machine; give the one that was archived",
             request.vault, request.tree.string());
    }
    return VaultCheck(request, context, progress).run();
}

} // namespace dicer
