#include "cli/vault_reports.h"

#include "cli/terminal.h"
#include "core/array/text.h"

#include <algorithm>

namespace dicer {

Json vault_findings_json(const VaultFindings& findings) {
    const VaultCounts& counts = findings.counts;
    return {{"files", counts.files},
            {"bytes", counts.bytes},
            {"not_restorable", counts.not_restorable},
            {"earlier_versions", counts.earlier_versions},
            {"strays", findings.strays}};
}

void print_strays(const VaultFindings& findings, const std::string& vault) {
    for (const std::string& stray : findings.strays) {
        print_notes({fmt::format("{}: not in its manifest, so neither checked nor restored: {}",
                                 vault, stray)});
    }
}

std::string vault_summary(const VaultFindings& findings, const std::string& tree) {
    const VaultCounts& counts = findings.counts;
    std::string text = tree.empty()
                           ? "complete and unchanged"
                           : fmt::format("holds all {} file(s) of {}", findings.tree_files, tree);
    if (counts.not_restorable == 0) {
        text += fmt::format("; its {} file(s), {}, can be restored", counts.files,
                            size_text(counts.bytes));
    } else {
        text += fmt::format("; {} file(s) will not come back, of its {}, as their compressed "
                            "pixels need --keep exact",
                            counts.not_restorable, counts.files);
    }
    if (counts.earlier_versions > 0) {
        text += fmt::format("; it also has {} earlier version(s)", counts.earlier_versions);
    }
    return text;
}

Json vault_restore_json(const VaultRestoreResult& result) {
    Json earlier = Json::array();
    for (const EarlierVersion& version : result.earlier) {
        earlier.push_back(
            {{"path", version.listed.name},
             {"version", version.version},
             {"size", version.listed.size},
             {"restored_as", version.restored_as.empty() ? Json() : Json(version.restored_as)}});
    }
    return {{"already_there", result.already_there},
            {"earlier", earlier},
            {"problems", result.problems}};
}

void print_earlier_versions(const VaultRestoreResult& result) {
    constexpr size_t most_named = 100;
    const std::span named =
        std::span(result.earlier).first(std::min(most_named, result.earlier.size()));
    for (const EarlierVersion& version : named) {
        print_notes({version.restored_as.empty()
                         ? fmt::format("{} has an earlier version {}, which --all-versions gives",
                                       version.listed.name, version.version)
                         : fmt::format("version {} of {} is {}", version.version,
                                       version.listed.name, version.restored_as)});
    }
    if (named.size() < result.earlier.size()) {
        print_notes({fmt::format("and {} more earlier version(s), which --json lists",
                                 result.earlier.size() - named.size())});
    }
}

} // namespace dicer
