#include "cli/command.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/keep/restoring.h"

namespace dicer {
namespace {

struct RestoreFlags {
    std::string output;
    std::string folder;
    bool partial = false;
    bool json = false;
};

ExitCode restore_and_report(const RestoreFlags& flags, const Context& context) {
    Progress progress;
    std::optional<ProgressBar> bar(std::in_place, "restoring", progress);
    const RestoreResult result = run_restore(
        {.output = flags.output, .folder = flags.folder, .allows_omissions = flags.partial},
        context, progress);
    bar.reset();
    const Path folder = flags.folder;
    for (const std::string& name : result.incomplete) {
        print_notes({fmt::format("{} is not the original: it has zeros in place of its compressed "
                                 "pixels",
                                 (folder / name).string())});
    }
    if (flags.json) {
        print_data(json_text({{"folder", flags.folder},
                              {"names", result.names},
                              {"files", result.files},
                              {"bytes", result.bytes},
                              {"incomplete", result.incomplete}}));
    }
    print_note(fmt::format("{}: restored {} file(s), {}; {}",
                           (result.names.size() == 1 ? folder / result.names[0] : folder).string(),
                           result.files, size_text(result.bytes),
                           result.incomplete.empty()
                               ? "each has its recorded SHA-256"
                               : fmt::format("{} of them only in part", result.incomplete.size())));
    return exit_done;
}

} // namespace

Command restore_command() {
    const auto flags = std::make_shared<RestoreFlags>();
    return {
        "restore",
        "Rebuild the source of an output that was written with --keep",
        {"dicer restore kept.ome.zarr back && cmp stack.tif back/stack.tif"},
        {argument("OUT", flags->output, "An output of `convert --keep`"),
         argument("DIR", flags->folder, "The folder to rebuild the source in; made if absent"),
         {"--partial", &flags->partial, "", "Write zeros for compressed pixels that were not kept"},
         {"--json", &flags->json, "", "Print what was restored as JSON"}},
        [=](const Context& context) { return restore_and_report(*flags, context); }};
}

} // namespace dicer
