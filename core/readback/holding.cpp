#include "core/readback/holding.h"

#include "core/dataset/opening.h"
#include "core/keep/index_reader.h"
#include "core/store/files.h"
#include "core/vault/end_mark.h"
#include "core/vault/manifest.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

constexpr size_t most_report_lines = 10'000;

bool has_vault_page(const Store& folder) {
    const auto page = folder.open(page_key);
    return page && File::remote(page_key, *page).head(KiB).find(R"(content="dicer archive")") !=
                       std::string::npos;
}

} // namespace

bool looks_like_vault(const std::string& name, const FormatTable& formats) {
    std::error_code absent;
    if (is_url(name) ? output_named_like(formats, name) != nullptr
                     : !std::filesystem::is_directory(name, absent)) {
        return false;
    }
    try {
        const auto folder = store_at(name);
        return is_vault(*folder) || has_vault_page(*folder) ||
               (!is_url(name) && has_unfinished_run(name));
    } catch (const Error&) {
        if (!is_url(name) && is_present(Path(name) / sums_key)) {
            throw;
        }
        return false; // a server may refuse to say what it lacks
    }
}

bool has_unfinished_run(const std::string& vault) {
    return presence(entry_of(vault, vault_work_key)) != Presence::absent &&
           !has_end_mark(*store_at(vault));
}

int64_t Holding::bytes() const {
    int64_t sum = 0;
    for (const HeldFile& file : files) {
        sum = std::min(sum + file.listed.size, max_array_bytes);
    }
    return sum;
}

void HoldingGatherer::expect(const VaultEntry& entry) {
    if (entry.is_converted() && !entry.digest) {
        ++shared_[entry.stored].awaited;
    }
}

std::optional<Holding> HoldingGatherer::add(VaultEntry file, bool is_wanted) {
    const auto shared = file.is_converted() ? shared_.find(file.stored) : shared_.end();
    const bool is_shared = shared != shared_.end();
    Holding alone;
    Holding& holding = is_shared ? shared->second.holding : alone;
    holding.stored = file.stored;
    holding.files.push_back({.listed = file.listed,
                             .sha256 = file.sha256,
                             .member = file.member,
                             .is_restorable = file.is_restorable,
                             .is_wanted = is_wanted});
    if (file.digest) {
        holding.main = std::move(file);
    } else if (is_shared) {
        --shared->second.awaited;
    }
    if (!is_shared) {
        return alone;
    }
    if (shared->second.awaited > 0 || !holding.main) {
        return std::nullopt;
    }
    return std::move(shared_.extract(shared).mapped().holding);
}

std::vector<Holding> HoldingGatherer::take_incomplete() {
    std::vector<Holding> holdings;
    for (auto& [stored, shared] : std::exchange(shared_, {})) {
        if (!shared.holding.files.empty()) {
            holdings.push_back(std::move(shared.holding));
        }
    }
    return holdings;
}

std::shared_ptr<Fetch> open_held_ahead(const Store& vault, const std::string& stored,
                                       const HeldFile& file) {
    return vault.open_ahead(file.member.empty() ? stored : join_keys(stored, "zarr.json"), {});
}

void read_copy(const Store& vault, const std::string& stored, const HeldFile& file,
               const std::function<void(ConstBytes)>& take) {
    const auto copy = vault.open(stored);
    if (!copy) {
        damaged("{} is missing", vault.name(stored));
    }
    if (copy->size != file.listed.size) {
        damaged("{} has {} bytes, and should have {}", vault.name(stored), copy->size,
                file.listed.size);
    }
    Sha256 hash;
    read_through(*copy, [&](ConstBytes bytes) {
        hash.update(bytes);
        take(bytes);
    });
    if (hash.finish() != file.sha256) {
        damaged("{} has changed: it does not have its recorded SHA-256", vault.name(stored));
    }
}

std::string HeldOutput::disagreement(const HeldFile& file) const {
    const auto found = members.find(file.member);
    if (found != members.end() && found->second.sha256 == file.sha256 &&
        found->second.listed.size == file.listed.size &&
        found->second.is_restorable == file.is_restorable) {
        return "";
    }
    return fmt::format("{} does not hold {} as the manifest has it", container.name,
                       file.listed.name);
}

HeldOutput open_held_output(const std::string& vault, const std::string& stored,
                            const Context& context) {
    constexpr int64_t member_bytes = 512;
    const std::string name = entry_of(vault, stored);
    if (presence(name) != Presence::folder) {
        damaged("{} is missing", name);
    }
    HeldOutput output{.container = open_file(name, {}, context)};
    if (!output.container.rest) {
        damaged("{} has lost its rest", name);
    }
    output.rest = output.container.rest();
    concerning(name, [&] {
        IndexReader index(output.rest);
        Listed last;
        while (auto item = index.next()) {
            if (auto* listed = std::get_if<Listed>(&*item)) {
                last = std::move(*listed);
            } else if (const auto* end = std::get_if<FileEnd>(&*item)) {
                output.members[last.name] = {.listed = {.size = last.size},
                                             .sha256 = end->sha256,
                                             .is_restorable = end->kept_sha256.empty()};
            }
        }
    });
    output.charge = context.budget.charge(output.container.held_bytes +
                                          std::ssize(output.members) * member_bytes);
    return output;
}

void CappedLines::add(std::string line) {
    ++count_;
    if (lines_.size() < most_report_lines) {
        lines_.push_back(std::move(line));
    }
}

void CappedLines::add(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
        add(line);
    }
}

std::vector<std::string> CappedLines::lines() const {
    std::vector<std::string> all = lines_;
    std::ranges::sort(all);
    if (count_ > std::ssize(lines_)) {
        all.push_back(fmt::format("and {} more", count_ - std::ssize(lines_)));
    }
    return all;
}

} // namespace dicer
