#include "cli/conversion_report.h"
#include "cli/convert.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "core/job/stream/recovery.h"
#include "core/job/stream/stream_run.h"

#include <memory>
#include <string>
#include <vector>

namespace dicer {
namespace {

struct RecoverFlags {
    std::string destination;
    bool overwrite = false;
    bool no_sync = false;
    bool json = false;
};

std::string recovered_text(const std::string& name, const Recovered& result) {
    if (result.was_finished) {
        return name + ": it is finished, so there is nothing to recover";
    }
    return fmt::format("{}: recovered {} frame(s){}{}", result.output, result.frames,
                       result.output == name ? "" : ", and left the older " + name + " alone",
                       whereabouts_text(result.leftovers, {}));
}

ExitCode recover_and_report(const RecoverFlags& flags, const Context& context) {
    const auto parse = [&](const Json& recorded, const std::string& source,
                           const std::string& destination) {
        return parse_recorded_conversion(recorded, source, destination, context);
    };
    Json reports = Json::array();
    for (const std::string& name : outputs_to_recover(without_end_slashes(flags.destination))) {
        Progress progress;
        const ProgressBar bar("recovering", progress);
        const Recovered result = recover_output({.destination = name,
                                                 .overwrite = flags.overwrite,
                                                 .no_sync = flags.no_sync,
                                                 .parse = parse},
                                                context, progress);
        progress.counts_frames = !result.was_finished;
        progress.frames_received = result.frames;
        progress.frames_written = result.frames;
        progress.frames_published = result.frames;
        print_note(recovered_text(name, result));
        reports.push_back({{"output", result.output},
                           {"frames", result.was_finished ? Json() : Json(result.frames)},
                           {"leftovers", leftovers_json(result.leftovers)}});
    }
    if (flags.json) {
        print_data(json_text({{"recovered", reports}}));
    }
    return exit_done;
}

} // namespace

Command recover_command() {
    const auto flags = std::make_shared<RecoverFlags>();
    return {"recover",
            "Make a valid output of the frames that a stream left unfinished",
            {"dicer recover run.ome.zarr"},
            {argument("DST", flags->destination, "The output, as it was given to `convert`"),
             {"--overwrite", &flags->overwrite, "", "Replace an older output that has the name"},
             {"--no-sync", &flags->no_sync, "", "Do not wait until the output is on disk"},
             {"--json", &flags->json, "", "Print what was recovered as JSON"}},
            [=](const Context& context) { return recover_and_report(*flags, context); }};
}

} // namespace dicer
