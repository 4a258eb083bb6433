#include "core/readback/holding_check.h"

#include "core/job/check.h"
#include "core/store/files.h"
#include "core/store/opening_ahead.h"
#include "core/vault/original.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <set>

namespace dicer {
namespace {

bool has_bytes_of(const Path& path, const HeldFile& held) {
    const File file = File::open(path);
    return file.size() == held.listed.size &&
           sha256_of(range_of(file, 0, held.listed.size)) == held.sha256;
}

std::vector<std::string> failures_in(const Verdict& verdict) {
    std::vector<std::string> failures;
    for (const Check& check : verdict.checks) {
        std::ranges::copy(check.failures, std::back_inserter(failures));
    }
    return failures;
}

class HoldingCheck {
public:
    HoldingCheck(const Holding& holding, const std::string& vault, const Path& tree,
                 const Portion& portion, const Context& context, Progress& progress)
        : holding_(holding), vault_(vault), name_(entry_of(vault, holding.stored)), tree_(tree),
          portion_(portion), context_(context), progress_(progress) {}

    HoldingFindings run() {
        attempt([&] {
            if (holding_.is_output()) {
                check_output();
            } else {
                read_copy(*store_at(vault_), holding_.stored, holding_.files[0], [](ConstBytes) {});
            }
        });
        hash_wanted_files();
        return std::move(findings_);
    }

private:
    bool is_first() const { return portion_.number == 0; }

    void add_damage(const std::string& failure) {
        findings_.damage.push_back(
            failure.starts_with(name_) ? failure : fmt::format("{}: {}", name_, failure));
    }

    void attempt(const std::function<void()>& step) {
        try {
            step();
        } catch (const Damage& damage) {
            add_damage(damage.what());
        } catch (const std::exception& error) {
            const std::string text = error_text(error);
            findings_.errors.push_back(
                text.starts_with(name_) ? text : fmt::format("{}: {}", name_, text));
        }
    }

    // Once, and only those that no rebuild has been held against in full.
    void hash_wanted_files() {
        if (std::exchange(has_hashed_, true)) {
            return;
        }
        for (const HeldFile& file : holding_.files) {
            if (!file.is_wanted || (is_proved_ && (file.is_restorable || !is_first()))) {
                continue;
            }
            const Path path = tree_ / file.listed.name;
            try {
                if (!has_bytes_of(path, file)) {
                    findings_.unheld.push_back(has_changed_text(path));
                }
            } catch (const std::exception& error) {
                findings_.unheld.push_back(error_text(error));
            }
        }
    }

    void check_output() {
        if (!holding_.main) {
            damaged("the manifest has no hash for it");
        }
        if (is_first()) {
            check_digest();
        }
        const std::optional<std::vector<SourceFile>> files = check_members();
        std::vector<std::string> failures;
        if (files) {
            failures = compare_with(*files);
            is_proved_ = failures.empty();
        }
        hash_wanted_files();
        if (!files || !findings_.unheld.empty()) {
            failures = failures_in(run_verification(
                {.source = {.name = name_}, .portion = portion_}, context_, progress_));
        }
        for (const std::string& failure : failures) {
            add_damage(failure);
        }
        if (!files && is_first()) {
            note_values_uncompared();
        }
    }

    void check_digest() {
        const StoredDigest& recorded = *holding_.main->digest;
        const StoredDigest found = digest_of(*store_at(name_), context_.resources.threads);
        if (found.files == 0 && is_url(name_) && presence(name_) == Presence::folder) {
            fail("its files cannot be listed, which needs the right to list the bucket");
        }
        if (found.files == 0) {
            damaged("{} is missing", name_);
        }
        if (found.files != recorded.files || found.bytes != recorded.bytes) {
            add_damage(fmt::format("it has {} bytes in {} file(s), and should have {} in {}",
                                   found.bytes, found.files, recorded.bytes, recorded.files));
        } else if (found != recorded) {
            add_damage("one of its files has changed: they do not have their recorded hash");
        }
    }

    // The folder of the tree from which the output's rest names its members.
    std::string base() const {
        const VaultEntry& main = *holding_.main;
        if (!("/" + main.path()).ends_with("/" + main.member)) {
            damaged("the manifest has {} in it under another name", main.path());
        }
        return main.path().substr(0, main.path().size() - main.member.size());
    }

    // Returns the tree's files that the output was made from, if some are wanted and the others
    // are also as they were.
    std::optional<std::vector<SourceFile>> check_members() {
        const HeldOutput output = open_held_output(vault_, holding_.stored, context_);
        std::set<std::string_view> wanted;
        for (const HeldFile& file : holding_.files) {
            if (const std::string wrong = output.disagreement(file); !wrong.empty()) {
                add_damage(wrong);
            } else if (file.is_wanted) {
                wanted.insert(file.listed.name);
            }
        }
        if (wanted.empty()) {
            return std::nullopt;
        }
        const std::string folder = base();
        std::vector<SourceFile> files;
        for (const auto& [member, held] : output.members) {
            const Path path = tree_ / (folder + member);
            if (std::error_code absent;
                wanted.erase(folder + member) == 0 &&
                !(is_regular_file(path, absent) && has_bytes_of(path, held))) {
                return std::nullopt;
            }
            files.push_back(
                {.listed = {.name = member, .size = held.listed.size}, .path = absolute(path)});
        }
        if (!wanted.empty()) {
            damaged("the manifest has {} in it under another name", *wanted.begin());
        }
        std::ranges::sort(
            files, is_walked_before,
            [](const SourceFile& file) -> const std::string& { return file.listed.name; });
        return files;
    }

    // Their values with the output's, and their bytes with what a restore gives.
    std::vector<std::string> compare_with(const std::vector<SourceFile>& files) {
        const ImageSummary& image = *holding_.main->image;
        OriginalName name{
            .source = image.source, .is_series = image.is_series, .takes_plate = image.wells > 0};
        const std::string folder = base();
        for (const SourceFile& file : files) {
            name.files.push_back(folder + file.listed.name);
        }
        Verdict verdict;
        try {
            OpenedOriginal original = open_original(canonical(tree_), name, context_);
            verdict = run_verification(
                {.source = original.request, .output = name_, .portion = portion_},
                {.container = std::move(original.container), .files = files}, context_, progress_);
        } catch (const std::exception&) {
            hash_wanted_files();
            if (findings_.unheld.empty()) {
                throw;
            }
            return {}; // it does not open because it has changed
        }
        findings_.compared = verdict.compared;
        findings_.differences = verdict.differences;
        std::vector<std::string> failures = failures_in(verdict);
        if (failures.empty() && verdict.way_back < WayBack::without_compressed_pixels) {
            failures.push_back(fmt::format("it does not give back {}", name.files[0]));
        }
        return failures;
    }

    void note_values_uncompared() {
        for (const HeldFile& file : holding_.files) {
            if (file.is_wanted && file.is_restorable) {
                ++findings_.without_values;
            } else if (file.is_wanted) {
                findings_.unheld.push_back(
                    fmt::format("{}: --keep rest stored its pixels only as values, which cannot be "
                                "compared, as other files of its set are gone or have changed",
                                (tree_ / file.listed.name).string()));
            }
        }
    }

    const Holding& holding_;
    const std::string& vault_;
    std::string name_;
    const Path& tree_;
    Portion portion_;
    const Context& context_;
    Progress& progress_;
    HoldingFindings findings_;
    bool is_proved_ = false; // against the tree
    bool has_hashed_ = false;
};

} // namespace

std::string has_changed_text(const Path& path) {
    return path.string() + " differs from its newest version in the vault";
}

HoldingFindings check_holding(const Holding& holding, const std::string& vault, const Path& tree,
                              const Portion& portion, const Context& context, Progress& progress) {
    const auto held =
        open_folder_ahead(holding.is_output() ? entry_of(vault, holding.stored) : Path());
    return HoldingCheck(holding, vault, tree, portion, context, progress).run();
}

} // namespace dicer
