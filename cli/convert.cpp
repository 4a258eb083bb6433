#include "cli/convert.h"

#include "cli/reports.h"
#include "cli/terminal.h"
#include "core/array/text.h"
#include "core/kernels/shuffle.h"
#include "gpu/choice.h"
#include "gpu/tiles.h"

namespace dicer {
namespace {

int64_t chunk_count(const Target& target, const Shape& shape) {
    int64_t count = 0;
    for (size_t level = 0; level < target.levels.size(); ++level) {
        count += element_count(
            grid_shape(level_shape(target.pyramid, shape, level), target.levels[level].chunk));
    }
    return count;
}

Json plan_json(const Conversion& job, const ArrayInfo& info) {
    const Target& target = job.plan.target;
    const Pass& first = job.plan.passes[0];
    Json json{{"source", job.request.source.name},
              {"destination", job.request.destination},
              {"format", job.format->name},
              {"shape", extents_json(info, info.shape)},
              {"dtype", type_name(info.type)},
              {"axes", axes_json(info.axes)},
              {"chunk", target.levels[0].chunk},
              {"shard", shape_json(target.levels[0].shard)},
              {"codec", codec_name(target.codec)},
              {"chunks", info.open_ended ? Json() : Json(chunk_count(target, info.shape))},
              {"files", info.open_ended ? Json() : Json(job.output.file_count(info.shape))},
              {"threads", first.sweep.threads},
              {"vector_target", vector_target()},
              {"device", job.plan.device ? job.plan.device->name() : "cpu"},
              {"device_memory", job.plan.device_memory},
              {"block", first.sweep.block},
              {"spills", first.spill.has_value()},
              {"peak_memory", job.peak_memory}};
    for (size_t level = 0; level < target.levels.size(); ++level) {
        json["levels"].push_back(
            extents_json(info, level_shape(target.pyramid, info.shape, level)));
    }
    return json;
}

std::string plan_text(const Conversion& job) {
    const ArrayInfo& info = job.source.info;
    const Target& target = job.plan.target;
    const Pass& first = job.plan.passes[0];
    std::vector<std::pair<std::string, std::string>> rows{
        {"output", fmt::format("{} ({})", job.request.destination, job.format->name)},
        {"type", type_name(info.type)},
        {"axes", join(axis_names(info.axes))},
        {"codec", codec_name(target.codec)}};
    for (size_t level = 0; level < target.levels.size(); ++level) {
        const Grid& grid = target.levels[level];
        rows.emplace_back(
            fmt::format("level {}", level),
            fmt::format("{}, chunk {}{}",
                        extents_text(info, level_shape(target.pyramid, info.shape, level)),
                        to_text(grid.chunk, " x "),
                        grid.shard.empty() ? "" : ", shard " + to_text(grid.shard, " x ")));
    }
    if (!info.open_ended) {
        rows.emplace_back("chunks", std::to_string(chunk_count(target, info.shape)));
        rows.emplace_back("files", std::to_string(job.output.file_count(info.shape)));
    }
    rows.emplace_back("reading", fmt::format("blocks of {} on {} thread(s){}",
                                             to_text(first.sweep.block, " x "), first.sweep.threads,
                                             first.spill ? ", through a temporary file" : ""));
    rows.emplace_back("memory", fmt::format("{} at most (peak_memory {})",
                                            size_text(job.peak_memory), job.peak_memory));
    if (job.plan.device) {
        rows.emplace_back("device", fmt::format("{}, {} at most", job.plan.device->name(),
                                                size_text(job.plan.device_memory)));
    }
    return table_text(rows);
}

Json result_json(const Conversion& job, const ConvertResult& result, double seconds) {
    Json json = plan_json(job, result.run.info);
    json["seconds"] = seconds;
    json["source_bytes"] = result.run.info.bytes();
    json["stored_bytes"] = result.run.stored_bytes;
    for (size_t stage = 0; stage < stage_names.size(); ++stage) {
        json["stages"][std::string(stage_names.at(stage))] = result.run.stage_seconds.at(stage);
    }
    json["verify"] = result.verdict ? verdict_json(*result.verdict) : Json();
    return json;
}

std::string summary(const Conversion& job, const ConvertResult& result, double seconds) {
    const auto read = static_cast<double>(result.run.info.bytes());
    const int64_t stored = result.run.stored_bytes;
    const bool compressed = job.plan.target.codec.compression != Compression::none && stored > 0;
    return fmt::format("{}: {} {}, {}{} in {:.2f} s ({}/s){}", job.request.destination,
                       to_text(result.run.info.shape, " x "), type_name(result.run.info.type),
                       size_text(result.run.info.bytes()),
                       compressed ? fmt::format(" to {} (ratio {:.2f})", size_text(stored),
                                                read / static_cast<double>(stored))
                                  : "",
                       seconds, size_text(static_cast<int64_t>(read / seconds)),
                       result.verdict ? ", verified" : "");
}

} // namespace

ExitCode run_and_report(const ConvertCommand& command, const Resources& resources) {
    const gpu::DeviceChoice choice = gpu::parse_device(command.device);
    ConvertRequest request = command.request;
    request.choose_device = [choice](int64_t bytes) { return gpu::choose_device(choice, bytes); };
    request.output.chunking.gpu_tile = [choice](ArrayInfo info) {
        // The tile does not depend on the size, and a sparse array cannot have every size.
        info.shape = clamp_to(Shape(info.rank(), 512), info.shape);
        return gpu::tile_geometry(gpu::find_gpu(choice).get(), info, 1).chunk;
    };
    const Conversion conversion = plan_conversion(std::move(request), resources);
    const std::string& destination = conversion.request.destination;
    if (command.json && !command.dry_run && destination == "-") {
        fail("--json and the data cannot both go to stdout");
    }
    print_notes(conversion.notices);
    if (command.dry_run) {
        print_data(command.json ? json_text(plan_json(conversion, conversion.source.info))
                                : plan_text(conversion));
        return exit_done;
    }
    const auto start = std::chrono::steady_clock::now();
    Progress progress;
    std::optional<ProgressBar> bar;
    const ConvertResult result = run_conversion(
        conversion, progress, [&](std::string_view phase) { bar.emplace(phase, progress); });
    bar.reset();
    const double seconds = seconds_since(start);
    if (command.json) {
        print_data(json_text(result_json(conversion, result, seconds)));
    }
    if (result.verdict && !result.verdict->passed()) {
        print_verdict(*result.verdict, destination + ".partial");
        return exit_different;
    }
    if (!result.stream_problem.empty()) {
        fail("{}", result.stream_problem);
    }
    if (destination != "-") {
        print_note(summary(conversion, result, seconds));
    }
    return exit_done;
}

Option destination_argument(ConvertRequest& request) {
    return argument("DST", request.destination,
                    ".ome.zarr, .zarr, .npy, .bin, .raw, or - for stdout");
}

Command conversion_command(const std::shared_ptr<ConvertCommand>& job, std::string name,
                           std::string summary, std::vector<std::string> examples,
                           std::vector<Option> arguments) {
    Command command{std::move(name), std::move(summary), std::move(examples), std::move(arguments),
                    [job](const Resources& resources) { return run_and_report(*job, resources); }};
    command.options.push_back({"--device", &job->device, "D", "auto (default), cpu, or cuda[:N]"});
    command.options.push_back({"--dry-run", &job->dry_run, "", "Print the plan and write nothing"});
    command.options.push_back({"--json", &job->json, "", "Print the plan or the report as JSON"});
    add_source_options(command, job->request.source);
    add_output_options(command, job->request);
    return command;
}

Command convert_command() {
    const auto job = std::make_shared<ConvertCommand>();
    return conversion_command(
        job, "convert", "Repack an array into another format or layout",
        {"dicer convert stack.tif stack.ome.zarr --verify",
         "dicer convert scan.h5 scan.zarr --array /data --chunk 64,64,64 --codec zstd:3",
         "dicer convert stack.tif stack.ome.zarr --scale z=2um,y=0.1um,x=0.1um",
         "camera | dicer convert - run.zarr --shape auto,2048,2304 --dtype uint16",
         "dicer convert depth.npy depth.bin --missing nan --layout col-major"},
        {argument("SRC", job->request.source.name,
                  "TIFF, HDF5, Zarr, npy, a blob, raw data, or - for stdin"),
         destination_argument(job->request)});
}

} // namespace dicer
