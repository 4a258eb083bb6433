#include "core/archive/journal_record.h"

#include <utility>

namespace dicer {
namespace {

bool has_same_contents(const VaultEntry& a, const VaultEntry& b) {
    return a.listed.kind == b.listed.kind && a.sha256 == b.sha256 &&
           a.listed.target == b.listed.target;
}

// Each copy and output needs an entry. The other files of a set need none while an earlier version
// brings them back.
bool needs_own_entry(const VaultEntry& entry, const VaultEntry& newest) {
    if (entry.stored == newest.stored) {
        return false;
    }
    return entry.is_copy() || entry.digest || !newest.is_restorable;
}

} // namespace

std::string record_line(const JournalRecord& record) {
    return static_cast<char>(record.kind) + vault_entry_text(record.entry) + "\n";
}

JournalRecord parse_record_line(std::string_view line) {
    return {.kind = static_cast<JournalRecord::Kind>(line.at(0)),
            .entry = parse_vault_entry(line.substr(1))};
}

void apply_record(JournalRecord record, VaultName& name) {
    VaultEntry& entry = record.entry;
    std::vector<VaultEntry>& versions = name.versions;
    const bool is_known = !versions.empty() && has_same_contents(entry, versions.back());
    if (is_known && record.kind == JournalRecord::Kind::repaired) {
        versions.pop_back();
    } else if (is_known && (record.kind == JournalRecord::Kind::touched ||
                            !needs_own_entry(entry, versions.back()))) {
        versions.back().listed = std::move(entry.listed);
        versions.back().stamp = std::move(entry.stamp);
        versions.back().is_dropped = entry.is_dropped;
        if (entry.is_folder()) {
            versions.back().format = std::move(entry.format);
            versions.back().image = std::move(entry.image);
        }
        return;
    } else if (record.kind == JournalRecord::Kind::touched) {
        return;
    }
    entry.version = std::ssize(versions) + 1;
    versions.push_back(std::move(entry));
}

} // namespace dicer
