#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/vault_reports.h"
#include "core/array/text.h"

namespace dicer {
namespace {

struct RestoreFlags {
    std::string output;
    std::string folder;
    std::vector<std::string> paths;
    bool all_versions = false;
    bool partial = false;
    bool json = false;
};

RestoreRequest restore_request(const RestoreFlags& flags) {
    return {.output = flags.output, .folder = flags.folder, .allows_omissions = flags.partial};
}

// `json` has the keys that only some restores have.
void report_restored(const RestoreResult& result, const RestoreFlags& flags, Json json) {
    for (const std::string& name : result.incomplete) {
        print_notes({fmt::format("{} is not the original: it has zeros in place of its compressed "
                                 "pixels",
                                 (Path(flags.folder) / name).string())});
    }
    if (flags.json) {
        json.update({{"folder", flags.folder},
                     {"names", result.names},
                     {"files", result.files},
                     {"bytes", result.bytes},
                     {"incomplete", result.incomplete}});
        print_data(json_text(json));
    }
}

std::string restored_text(const RestoreResult& result, const Path& place) {
    return fmt::format("{}: restored {} file(s), {}; {}", place.string(), result.files,
                       size_text(result.bytes),
                       result.incomplete.empty()
                           ? "each has its recorded SHA-256"
                           : fmt::format("{} of them only in part", result.incomplete.size()));
}

ExitCode restore_from_output(const RestoreFlags& flags, const Context& context) {
    if (!flags.paths.empty() || flags.all_versions) {
        fail("{} is no vault, and only a vault takes PATH or --all-versions", flags.output);
    }
    Progress progress;
    std::optional<ProgressBar> bar(std::in_place, "restoring", progress);
    const RestoreResult result = run_restore(restore_request(flags), context, progress);
    bar.reset();
    report_restored(result, flags, Json::object());
    const Path folder = flags.folder;
    print_note(restored_text(result, result.names.size() == 1 ? folder / result.names[0] : folder));
    return exit_done;
}

ExitCode restore_from_vault(const RestoreFlags& flags, const Context& context) {
    Progress progress;
    std::optional<ProgressBar> bar(std::in_place, "restoring", progress);
    const VaultRestoreResult result = restore_vault({.common = restore_request(flags),
                                                     .paths = flags.paths,
                                                     .takes_earlier = flags.all_versions},
                                                    context, progress);
    bar.reset();
    print_earlier_versions(result);
    report_restored(result.written, flags, vault_restore_json(result));
    for (const std::string& problem : result.problems) {
        print_error(problem);
    }
    std::string summary = restored_text(result.written, flags.folder);
    if (result.already_there > 0) {
        summary += fmt::format("; {} more were there already", result.already_there);
    }
    print_note(result.problems.empty() ? summary : summary + "; not all has come back");
    return result.problems.empty() ? exit_done : exit_failed;
}

} // namespace

Command restore_command() {
    const auto flags = std::make_shared<RestoreFlags>();
    return {"restore",
            "Rebuild the originals from a vault, or from an output that was written with --keep",
            {"dicer restore kept.ome.zarr back && cmp stack.tif back/stack.tif",
             "dicer restore vault/ back/ day1/scan001.tif --all-versions"},
            {argument("OUT", flags->output, "A vault, or an output of `convert --keep`"),
             argument("DIR", flags->folder, "The folder to rebuild the source in; made if absent"),
             {"PATH", &flags->paths, "", "Only these files and folders of a vault"},
             {"--all-versions", &flags->all_versions, "",
              "Also a vault's earlier versions, as NAME~N.EXT"},
             {"--partial", &flags->partial, "",
              "Write zeros for compressed pixels that were not kept,\nand use what is left of a "
              "damaged manifest"},
             {"--json", &flags->json, "", "Print what was restored as JSON"}},
            [=](const Context& context) {
                return looks_like_vault(flags->output, *context.formats)
                           ? restore_from_vault(*flags, context)
                           : restore_from_output(*flags, context);
            }};
}

} // namespace dicer
