#include "cli/convert.h"

#include "cli/conversion_report.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/kernels/shuffle.h"
#include "formats/job/teamwork.h"
#include "gpu/choice.h"
#include "gpu/tiles.h"

namespace dicer {

ConvertRequest resolved_request(const ConvertCommand& command, const Resources& resources) {
    gpu::DeviceChoice choice = gpu::parse_device(command.device);
    choice.turn = resources.team == nullptr ? 0 : resources.team->local_rank;
    ConvertRequest request = command.request;
    request.policy.share =
        command.part.empty() ? std::nullopt : std::optional(parse_share(command.part));
    request.choose_device = [choice](int64_t bytes) { return gpu::choose_device(choice, bytes); };
    request.output.chunking.gpu_tile = [choice](ArrayInfo info) {
        // The tile does not depend on the size, and a sparse array cannot have every size.
        info.shape = clamp_to(Shape(info.rank(), 512), info.shape);
        return gpu::tile_geometry(gpu::find_gpu(choice).get(), info, 1).chunk;
    };
    return request;
}

Outcome carry_out(const ConvertCommand& command, const Conversion& conversion,
                  bool shows_progress) {
    print_notes(conversion.notices);
    if (command.dry_run) {
        print_data(command.json ? "" : plan_text(conversion));
        return {exit_done, plan_json(conversion, conversion.steps[0].source.info)};
    }
    const auto start = std::chrono::steady_clock::now();
    Progress progress;
    std::optional<ProgressBar> bar;
    const auto on_phase = [&](std::string_view phase) {
        if (shows_progress) {
            bar.emplace(phase, progress);
        }
    };
    Team* team = conversion.resources.team;
    const Observer observer{progress, on_phase, print_notes};
    const ConvertResult result = team == nullptr ? run_conversion(conversion, observer)
                                                 : run_as_team(*team, conversion, observer);
    bar.reset();
    const double seconds = seconds_since(start);
    Outcome outcome{exit_done, command.json ? result_json(conversion, result, seconds) : Json()};
    if (result.verdict && !result.verdict->passed()) {
        if (team == nullptr || team->rank == 0) {
            print_verdict(*result.verdict, result.working_name);
        }
        outcome.code = exit_different;
    } else if (!result.stream_problem.empty()) {
        print_error(result.stream_problem);
        outcome.code = exit_failed;
    } else if (conversion.request.destination != "-") {
        print_note(result_text(conversion, result, seconds));
    }
    return outcome;
}

ExitCode run_and_report(const ConvertCommand& command, const Resources& resources) {
    if (command.json && !command.dry_run && command.request.destination == "-") {
        fail("--json and the data cannot both go to stdout");
    }
    Conversion conversion;
    together(resources.team, [&] {
        conversion = plan_conversion(resolved_request(command, resources), resources);
    });
    const Outcome outcome = carry_out(command, conversion, resources.team == nullptr);
    if (command.json) {
        print_data(json_text(outcome.json));
    }
    return outcome.code;
}

Option destination_argument(ConvertRequest& request) {
    return argument(
        "DST", request.destination,
        ".ome.zarr, .zarr, .ozx, .h5, .ome.tif, .tif, .npy, .bin, .raw, or - for stdout");
}

Command conversion_command(const std::shared_ptr<ConvertCommand>& job, std::string name,
                           std::string summary, std::vector<std::string> examples,
                           std::vector<Option> arguments) {
    Command command{std::move(name), std::move(summary), std::move(examples), std::move(arguments),
                    [job](const Resources& resources) { return run_and_report(*job, resources); }};
    command.options.push_back({"--device", &job->device, "D", "auto (default), cpu, or cuda[:N]"});
    command.options.push_back({"--dry-run", &job->dry_run, "", "Print the plan and write nothing"});
    command.options.push_back({"--json", &job->json, "", "Print the plan or the report as JSON"});
    command.options.push_back(
        {"--part", &job->part, "K/N", "Write the K-th (from 0) of N shares of a Zarr output"});
    command.options.push_back({"--finish", &job->request.policy.finishes, "",
                               "Complete the output once every share is written"});
    add_source_options(command, job->request.source);
    add_output_options(command, job->request);
    return command;
}

Command convert_command() {
    const auto job = std::make_shared<ConvertCommand>();
    const auto paths = std::make_shared<std::vector<std::string>>();
    const auto folder = std::make_shared<std::string>();
    Command command = conversion_command(
        job, "convert", "Repack an array into another format or layout",
        {"dicer convert stack.tif stack.ome.zarr --verify",
         "dicer convert scan.h5 scan.zarr --array /data --chunk 64,64,64 --codec zstd:3",
         "dicer convert 'img_t{t}_z{z}.tif' movie.ome.tif --scale z=2um,y=0.1um,x=0.1um",
         "camera | dicer convert - run.zarr --shape auto,2048,2304 --dtype uint16",
         "dicer convert *.mrc --out-dir maps --to ome-zarr",
         "dicer convert depth.npy depth.bin --missing nan --layout col-major"},
        {{"SRC", &job->request.source.name, "",
          "A file, a folder or quoted glob of them, a URL, or - for stdin", "Options", true},
         {"DST", paths.get(), "",
          destination_argument(job->request).help + ";\nwith --out-dir, more sources"},
         {"--out-dir", folder.get(), "DIR", "Convert each source into this folder; needs --to"}});
    command.run = [=](const Resources& resources) {
        if (resources.team != nullptr && (!folder->empty() || paths->size() != 1)) {
            throw SharedError("dicer-mpi converts one SRC to one DST");
        }
        if (!folder->empty()) {
            paths->insert(paths->begin(), job->request.source.name);
            return run_batch(*job, *paths, *folder, resources);
        }
        if (paths->size() != 1) {
            fail("{}; see `dicer convert --help`",
                 paths->empty() ? "DST is required"
                                : "there are several sources: quote a glob to stack its files, or "
                                  "give --out-dir to convert each");
        }
        job->request.destination = paths->front();
        return run_and_report(*job, resources);
    };
    return command;
}

} // namespace dicer
