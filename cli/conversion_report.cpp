#include "cli/conversion_report.h"

#include "cli/reports.h"
#include "core/array/text.h"
#include "core/kernels/shuffle.h"
#include "core/pipeline/copy/copying.h"

#include <numeric>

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

// The chunks and files of all arrays.
std::pair<int64_t, int64_t> totals(const Conversion& job, const Shape& first_shape) {
    std::pair<int64_t, int64_t> sums;
    for (const PlannedArray& array : job.arrays()) {
        const Shape& shape = &array == job.arrays().data() ? first_shape : array.request.info.shape;
        sums.first += chunk_count(array.output.target, shape);
        sums.second = array.output.file_count(shape) + (job.format().is_folder ? sums.second : 0);
    }
    return sums;
}

// --finish on one level has nothing to read.
Pass first_pass(const Plan& plan) { return plan.passes.empty() ? Pass{} : plan.passes[0]; }

std::string codec_text(const Target& target) {
    if (!target.copying) {
        return codec_name(target.codec);
    }
    const std::vector<LevelCopy>& copied = target.copying->levels;
    return fmt::format("copy of {}{}", steps_text(copied[0].from),
                       copied.size() < target.levels.size()
                           ? fmt::format(", and {} from level 1 on", codec_name(target.codec))
                           : "");
}

std::string plate_size_text(const Plate& plate) {
    return fmt::format("{} field(s) in {} well(s)", plate.field_count(), plate.wells.size());
}

std::string array_text(const PlannedArray& array) {
    const ArrayInfo& info = array.request.info;
    const Target& target = array.output.target;
    std::vector<std::pair<std::string, std::string>> rows{
        {"array", array.request.entry.id.empty() ? "" : array.output.array},
        {"type", type_name(info.type)},
        {"axes", join(axis_names(info.axes))},
        {"codec", codec_text(target)}};
    for (size_t level = 0; level < target.levels.size(); ++level) {
        const Grid& grid = target.levels[level];
        rows.emplace_back(
            fmt::format("level {}", level),
            fmt::format("{}, chunk {}{}",
                        extents_text(info, level_shape(target.pyramid, info.shape, level)),
                        to_text(grid.chunk, " x "),
                        grid.shard.empty() ? "" : ", shard " + to_text(grid.shard, " x ")));
    }
    return table_text(rows);
}

} // namespace

Json plan_json(const Conversion& job, const ArrayInfo& info) {
    const Plan& plan = job.first_plan;
    const Target& target = plan.target;
    const Pass first = first_pass(plan);
    const auto [chunks, files] =
        info.open_ended ? std::pair<int64_t, int64_t>() : totals(job, info.shape);
    const Keep keep = job.request.output.keep;
    Json json{{"source", job.request.source.name},
              {"destination", job.request.destination},
              {"format", job.format().name},
              {"shape", extents_json(info, info.shape)},
              {"dtype", type_name(info.type)},
              {"axes", axes_json(info.axes)},
              {"chunk", target.levels[0].chunk},
              {"shard", shape_json(target.levels[0].shard)},
              {"codec", target.copying ? "copy" : codec_name(target.codec)},
              {"copied_levels", target.copying ? target.copying->levels.size() : 0},
              {"keep", keep == Keep::nothing ? Json() : Json(keep_name(keep))},
              {"chunks", info.open_ended ? Json() : Json(chunks)},
              {"files", info.open_ended ? Json() : Json(files)},
              {"threads", first.sweep.threads},
              {"vector_target", vector_target()},
              {"device", plan.device ? plan.device->name() : "cpu"},
              {"device_memory", plan.device_memory},
              {"block", first.sweep.block},
              {"spills", first.spill.has_value()},
              {"peak_memory", job.peak_memory},
              {"arrays", Json::array()}};
    for (size_t level = 0; level < target.levels.size(); ++level) {
        json["levels"].push_back(
            extents_json(info, level_shape(target.pyramid, info.shape, level)));
    }
    for (const PlannedArray& array : job.arrays()) {
        if (job.request.source.takes_all_arrays || job.sources.plate()) {
            json["arrays"].push_back({{"source", array.request.entry.id},
                                      {"output", array.output.array},
                                      {"shape", array.request.info.shape},
                                      {"dtype", type_name(array.request.info.type)}});
        }
    }
    return json;
}

std::string plan_text(const Conversion& job) {
    const ArrayInfo& info = job.arrays()[0].request.info;
    const Plan& plan = job.first_plan;
    const Pass first = first_pass(plan);
    std::string text = table_text(
        {{"output", fmt::format("{} ({})", job.request.destination, job.format().name)}});
    const auto& plate = job.sources.plate();
    text += table_text({{"plate", plate ? plate_size_text(*plate) + ", such as" : ""}});
    for (const PlannedArray& array :
         std::span(job.arrays()).first(plate ? 1 : job.arrays().size())) {
        text += array_text(array);
    }
    if (!info.open_ended) {
        const auto [chunks, files] = totals(job, info.shape);
        text += table_text({{"chunks", std::to_string(chunks)}, {"files", std::to_string(files)}});
    }
    return text +
           table_text({{"reading",
                        plan.passes.empty()
                            ? ""
                            : fmt::format("blocks of {} on {} thread(s){}",
                                          to_text(first.sweep.block, " x "), first.sweep.threads,
                                          first.spill ? ", through a temporary file" : "")},
                       {"memory", fmt::format("{} at most (peak_memory {})",
                                              size_text(job.peak_memory), job.peak_memory)},
                       {"device", plan.device ? fmt::format("{}, {} at most", plan.device->name(),
                                                            size_text(plan.device_memory))
                                              : ""}});
}

Json leftovers_json(const std::vector<Leftover>& leftovers) {
    Json list = Json::array();
    for (const Leftover& leftover : leftovers) {
        list.push_back({{"file", leftover.file.empty() ? Json() : Json(leftover.file)},
                        {"bytes", leftover.bytes}});
    }
    return list;
}

Json result_json(const Conversion& job, const ConvertResult& result, double seconds) {
    ArrayInfo info = result.run.info.shape.empty() ? job.arrays()[0].request.info : result.run.info;
    if (!job.request.split.empty()) {
        info.shape[0] = current_shape(job.only_array->source)[0];
    }
    Json json = plan_json(job, info);
    json.update({{"seconds", seconds},
                 {"source_bytes", result.source_bytes},
                 {"stored_bytes", result.run.stored_bytes},
                 {"restorable", result.way_back == WayBack::whole},
                 {"outputs", result.outputs},
                 {"serial_seconds", job.planning_seconds + result.run.serial_seconds},
                 {"verify", result.verdict ? verdict_json(*result.verdict) : Json()}});
    if (const auto& stream = result.stream) {
        json["stream"] = {{"frames", stream->frames},
                          {"signal", stream->signal.empty() ? Json() : Json(stream->signal)},
                          {"leftovers", leftovers_json(stream->leftovers)},
                          {"unfinished", stream->unfinished}};
    }
    if (!result.stream_problem.empty()) {
        json["error"] = result.stream_problem;
    }
    for (size_t stage = 0; stage < stage_names.size(); ++stage) {
        json["stages"][std::string(stage_names.at(stage))] = result.run.stage_seconds.at(stage);
    }
    return json;
}

std::string result_text(const Conversion& job, const ConvertResult& result, double seconds) {
    const ConvertRequest& request = job.request;
    const int64_t stored = result.run.stored_bytes;
    // What the other commands write is no copy of one original.
    const bool is_copy = request.source.tags.empty() && request.source.indexing.indices.empty();
    const std::string way_back = is_copy ? way_back_text(result.way_back) : "";
    if (result.outputs.empty()) {
        return request.destination +
               (result.verdict ? ": already done, verified" : ": already done") + way_back;
    }
    if (const auto& share = request.policy.share) {
        return fmt::format("{}: share {}/{} is done, {} in {:.2f} s", request.destination,
                           share->number, share->count, size_text(stored), seconds);
    }
    const auto read = static_cast<double>(result.source_bytes);
    const std::string what =
        !request.split.empty()    ? fmt::format("{} outputs", result.outputs.size())
        : job.sources.plate()     ? plate_size_text(*job.sources.plate())
        : job.arrays().size() > 1 ? fmt::format("{} arrays", job.arrays().size())
                                  : fmt::format("{} {}", to_text(result.run.info.shape, " x "),
                                                type_name(result.run.info.type));
    const std::string work =
        result.was_resumed
            ? fmt::format(", completed with {} in {:.2f} s", size_text(stored), seconds)
            : fmt::format("{} in {:.2f} s ({}/s)",
                          job.first_plan.target.codec.compression != Compression::none && stored > 0
                              ? fmt::format(" to {} (ratio {:.2f})", size_text(stored),
                                            read / static_cast<double>(stored))
                              : "",
                          seconds, size_text(static_cast<int64_t>(read / seconds)));
    return fmt::format("{}: {}, {}{}{}{}", request.destination, what,
                       size_text(result.source_bytes), work, result.verdict ? ", verified" : "",
                       way_back);
}

} // namespace dicer
