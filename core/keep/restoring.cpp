#include "core/keep/restoring.h"

#include "core/array/text.h"
#include "core/dataset/opening.h"
#include "core/keep/index_reader.h"
#include "core/keep/rebuilding.h"
#include "core/keep/staged_tree.h"

namespace dicer {
namespace {

RestoreResult read_names(const StoredRest& rest) {
    RestoreResult result;
    std::string name;
    IndexReader index(rest);
    while (const auto item = index.next()) {
        if (const auto* listed = std::get_if<Listed>(&*item)) {
            name = listed->name;
            result.bytes = std::min(result.bytes + listed->size, max_array_bytes);
            if (name.find('/') == std::string::npos) {
                result.names.push_back(name);
            }
        } else if (const auto* end = std::get_if<FileEnd>(&*item)) {
            ++result.files;
            if (!end->kept_sha256.empty()) {
                result.incomplete.push_back(name);
            }
        }
    }
    return result;
}

[[noreturn]] void refuse_omissions(const std::string& output, std::vector<std::string> names) {
    constexpr size_t most_named = 20;
    if (names.size() > most_named) {
        names[most_named] = fmt::format("and {} more", names.size() - most_named);
        names.resize(most_named + 1);
    }
    fail("{} holds the values of compressed pixels but not their bytes, which only --keep exact "
         "stores, so these files cannot come back whole: {}; --partial writes all that it has",
         output, join(names));
}

} // namespace

void require_local_folder(const Path& folder) {
    if (folder.empty() || is_url(folder)) {
        fail("'{}': restore writes to a folder on this machine", folder.string());
    }
}

RestoreResult run_restore(const RestoreRequest& request, const Context& context,
                          Progress& progress) {
    require_local_folder(request.folder);
    const Container output = open_container(request.output, {}, context);
    if (!output.incompleteness.empty()) {
        damaged("{}", output.incompleteness);
    }
    if (!output.rest) {
        fail("{} was not written with --keep, so its source cannot come back", request.output);
    }
    const StoredRest rest = output.rest();
    Resources resources = context.resources_left();
    resources.held += output.held_bytes;
    RestoreResult result = concerning(request.output, [&] { return read_names(rest); });
    if (!result.incomplete.empty() && !request.allows_omissions) {
        refuse_omissions(request.output, result.incomplete);
    }
    StagedTree tree(request.folder, result.names, parse_rest_record(rest.record).index_sha256);
    resources.spill_folder = request.folder;
    try {
        rebuild(output, rest, tree, resources, progress);
    } catch (const Damage& damage) {
        damaged("{}: {}; nothing was restored", request.output, damage.what());
    }
    tree.publish();
    return result;
}

} // namespace dicer
