#include "core/archive/vault_place.h"

#include "core/array/text.h"
#include "core/vault/manifest.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <map>
#include <set>

namespace dicer {
namespace {

constexpr std::string_view begun_ending = ".begun";
constexpr std::string_view ended_ending = ".ended";

// By the file system's own word, as one folder can be mounted in two places.
bool is_or_lies_in(Path inner, const Path& outer) {
    for (std::error_code absent;; inner = inner.parent_path()) {
        if (equivalent(inner, outer, absent)) {
            return true;
        }
        if (!inner.has_relative_path()) {
            return false;
        }
    }
}

std::string share_mark(const Share& share, std::string_view ending) {
    return fmt::format("{}/{}{}", vault_work_key, share_tag(share), ending);
}

} // namespace

Path checked_tree(const Path& source, const std::string& destination) {
    if (is_url(source)) {
        fail("{}: archive reads a folder on this machine", source.string());
    }
    if (const Presence kind = presence(source); kind != Presence::folder) {
        fail("{} {}", source.string(),
             kind == Presence::absent ? "does not exist"
                                      : "is no folder; `dicer convert` takes single files");
    }
    Path tree = canonical(source);
    if (is_url(destination)) {
        return tree;
    }
    refuse_unknown_scheme(destination);
    const Path vault = weakly_canonical(absolute(Path(destination)));
    if (is_or_lies_in(vault, tree) || is_or_lies_in(tree, vault)) {
        fail("one of {} and {} is, or lies within, the other; put the vault elsewhere",
             source.string(), destination);
    }
    if (exists(vault) && !is_directory(vault)) {
        fail("{} exists and is no folder; choose another name", destination);
    }
    return tree;
}

bool is_vault_already(const Site& site) {
    const std::vector<FolderEntry> entries = site.entries("");
    const auto has = [&](std::string_view name) {
        return std::ranges::count(entries, name, &FolderEntry::name) > 0;
    };
    if (has(manifest_key) && is_vault(site.store())) {
        return true;
    }
    if (std::ranges::all_of(entries, [](const FolderEntry& entry) {
            return entry.name == vault_work_key || is_vault_litter(entry.name);
        })) {
        return false;
    }
    if (has(vault_work_key) || (has(sums_key) && has(page_key))) {
        fail("{} is missing or damaged, so dicer cannot tell what the vault holds and leaves it "
             "alone; put the file back, or archive into a new folder",
             site.store().name(manifest_key));
    }
    fail("{} is not empty and is no vault, so dicer leaves it alone; choose another folder",
         site.name());
}

std::string share_tag(const std::optional<Share>& share) {
    return share ? fmt::format("part-{}-of-{}", share->number, share->count) : "whole";
}

void note_share_begun(const Site& site, const Share& share) {
    if (const std::string ended = share_mark(share, ended_ending); site.store().probe(ended)) {
        site.store().remove(ended);
    }
    site.store().put(share_mark(share, begun_ending), {});
    site.store().flush();
}

void note_share_done(const Site& site, const Share& share) {
    site.store().put(share_mark(share, ended_ending), {});
    site.store().flush();
}

void require_shares_done(const Site& site) {
    constexpr size_t most_named = 10;
    std::map<int64_t, std::set<std::string>> marks; // by the number of shares
    for (const FolderEntry& entry : site.entries(vault_work_key)) {
        if (entry.name.ends_with(begun_ending) || entry.name.ends_with(ended_ending)) {
            const std::string count = split(Path(entry.name).stem().string(), '-').back();
            marks[to_number<int64_t>(count).value_or(0)].insert(
                join_keys(vault_work_key, entry.name));
        }
    }
    std::vector<std::string> missing;
    for (const auto& [count, present] : marks) {
        missing.clear();
        for (int64_t number = 0; number < count && missing.size() < most_named; ++number) {
            if (!present.contains(share_mark({number, count}, ended_ending))) {
                missing.push_back(fmt::format("{}/{}", number, count));
            }
        }
        if (missing.empty()) {
            return;
        }
    }
    if (!missing.empty()) {
        fail("{} still lacks --part {}; run what is missing, or leave out --finish to do it here",
             site.name(), join(missing));
    }
}

} // namespace dicer
