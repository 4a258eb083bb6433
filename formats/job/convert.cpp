// Checks and plans a conversion.
#include "formats/job/convert.h"

#include "core/array/axis_syntax.h"
#include "core/array/text.h"
#include "formats/derived.h"
#include "formats/job/remote_publication.h"
#include "formats/job/split.h"
#include "formats/table.h"

#include <algorithm>

namespace dicer {
namespace {

void check_policy(const ConvertRequest& request, const OutputFormat& format) {
    const Policy& policy = request.policy;
    if (request.destination == "-" && (format.name != "raw" || request.verify)) {
        fail("stdout takes only raw data, which cannot be read back; write to a file instead");
    }
    if (!format.is_folder && (policy.live || policy.is_shared() || is_url(request.destination))) {
        fail("{} needs a .zarr or .ome.zarr output", policy.live       ? "--live"
                                                     : policy.share    ? "--part"
                                                     : policy.finishes ? "--finish"
                                                                       : request.destination);
    }
    const int modes = (policy.live ? 1 : 0) + (policy.share ? 1 : 0) + (policy.finishes ? 1 : 0);
    if (modes > 1 || (policy.live && policy.resume)) {
        fail("--live, --part and --finish exclude each other, and --live excludes --resume");
    }
    if (policy.share && request.verify) {
        fail("--verify needs the whole output: give it to --finish, or run `dicer verify --part "
             "K/N` after that");
    }
    if (!request.split.empty() && (policy.is_shared() || takes_all_arrays(request.source))) {
        fail("--split does not go with --part, --finish or --array all");
    }
}

Step step_for(const Conversion& job, const OpenedSource& opened) {
    Dataset dataset = opened.dataset;
    const ArrayInfo& info = dataset.description.info;
    const auto order_of = [&](const ArrayInfo& array) {
        return job.format->axis_order == nullptr ? c_order(array.rank())
                                                 : job.format->axis_order(array);
    };
    const AxisOrder order =
        job.request.split.empty() ? order_of(info) : split_order(info, job.request.split, order_of);
    Step step{with_axis_order(std::move(dataset), order)};
    step.source = step.dataset.source();
    step.source.info.is_labels = step.source.info.is_labels || job.request.output.chunking.labels;
    step.request = {step.source.info,
                    step.source.access,
                    opened.fill,
                    job.request.output,
                    step.dataset.description.metadata,
                    opened.array,
                    job.request.destination == "-",
                    job.resources.spill_folder};
    return step;
}

void prepare_one(Conversion& job, OpenedSource opened) {
    const auto prepare = [&] {
        Step step = step_for(job, opened);
        step.output =
            job.request.split.empty() ? job.format->prepare(step.request) : split_output(job, step);
        return step;
    };
    Step step = prepare();
    if (step.source.info.growing_axis && !step.output.can_grow) {
        opened.dataset = opened.dataset.spool();
        step = prepare();
    }
    job.steps = {std::move(step)};
}

// A file's tables and scales need not have the axes that --chunk and --shard are meant for.
void spare_other_ranks(Conversion& job, std::vector<OutputRequest>& requests) {
    for (const auto option : {&ChunkingOptions::chunk, &ChunkingOptions::shard}) {
        const std::string& text = job.request.output.chunking.*option;
        const auto fits = [&](const OutputRequest& request) {
            try {
                parse_extents(text, request.info.axes, request.info.shape);
                return true;
            } catch (const Error&) {
                return false;
            }
        };
        if (std::ranges::none_of(requests, fits)) {
            continue;
        }
        for (OutputRequest& request : requests) {
            if (!fits(request)) {
                (request.options.chunking.*option).clear();
                job.notices.push_back(
                    fmt::format("array {} has other axes than '{}' is for, and gets the default",
                                request.array, text));
            }
        }
    }
}

void prepare_all(Conversion& job, const std::vector<OpenedSource>& parts) {
    if (job.format->prepare_all == nullptr) {
        fail("--array all: {} holds one array; write .ome.zarr, .zarr, .ozx, .h5 or .ome.tif, or "
             "convert each with --array",
             job.format->name);
    }
    std::vector<OutputRequest> requests;
    for (const OpenedSource& part : parts) {
        job.steps.push_back(concerning("array " + part.array, [&] { return step_for(job, part); }));
        requests.push_back(job.steps.back().request);
        // What describes the whole file is kept once.
        if (Metadata& own = requests.back().metadata;
            requests.size() > 1 && own == requests[0].metadata) {
            own = nullptr;
        }
    }
    spare_other_ranks(job, requests);
    std::vector<Output> outputs = job.format->prepare_all(requests);
    for (size_t n = 0; n < outputs.size(); ++n) {
        job.steps[n].output = std::move(outputs[n]);
    }
}

void note_assumptions(Conversion& job, const OpenedSource& part, const Output& output) {
    const ArrayInfo& info = part.dataset.description.info;
    std::vector<std::string> notices = part.dataset.description.notices;
    if (output.names_axes && std::ranges::any_of(info.axes, &Axis::guessed)) {
        notices.push_back(
            fmt::format("the axes of shape {} are taken to be {}; --axes names them",
                        info.open_ended ? job.request.source.open.shape : to_text(info.shape),
                        join(axis_names(info.axes), ",")));
    }
    std::ranges::copy_if(notices, std::back_inserter(job.notices), [&](const std::string& notice) {
        return std::ranges::count(job.notices, notice) == 0;
    });
}

void plan_step(Conversion& job, Step& step, int64_t others_hold) {
    const Policy& policy = job.request.policy;
    const Source source =
        job.request.split.empty() ? step.source : split_batch(job, step.source, 0);
    if (policy.is_shared() && source.info.growing_axis) {
        fail("--part and --finish need a source that every job can read, not a stream");
    }
    if (policy.live && (is_union(source.info.type) || job.steps.size() > 1)) {
        fail("--live writes one plain array, not a union or several");
    }
    step.output.target.is_prompt = policy.live;
    Access access = source.access;
    access.shared_bytes += others_hold + step.output.held_bytes;
    // A long description can take more to parse than the conversion does.
    access.setup_memory =
        std::max(access.setup_memory, round_up(peak_memory_so_far() + 2 * MiB, 8 * MiB));
    const auto device =
        job.request.choose_device ? job.request.choose_device(source.info.bytes()) : nullptr;
    step.plan = make_plan(source.info, access, step.output.target, job.resources, device,
                          policy.finishes ? Passes::after_shares : Passes::all);
    job.peak_memory = std::max(job.peak_memory, step.plan.peak_memory);
}

// What the process holds whichever array it is working on.
int64_t standing_bytes(const Conversion& job) {
    int64_t bytes =
        is_url(job.request.destination) || is_url(job.request.source.name) ? remote_bytes : 0;
    for (const Step& step : job.steps) {
        // The metadata is parsed, copied into the record, and written out as text.
        bytes += step.request.metadata ? 8 * std::ssize(json_text(*step.request.metadata)) : 0;
    }
    return bytes + (job.steps.size() > 1
                        ? std::max<int64_t>(0, peak_memory_so_far() - process_bytes / 2)
                        : 0);
}

} // namespace

Conversion plan_conversion(ConvertRequest request, Resources resources) {
    while (request.destination.size() > 1 && request.destination.ends_with('/')) {
        request.destination.pop_back();
    }
    const auto start = std::chrono::steady_clock::now();
    Conversion job{std::move(request), std::move(resources)};
    const std::string& destination = job.request.destination;
    job.format = &output_format(destination, job.request.to);
    check_policy(job.request, *job.format);
    const bool is_local = destination != "-" && !is_url(destination);
    const bool is_split = !job.request.split.empty();
    if (is_local) {
        job.resources.spill_folder =
            folder_of(is_split ? destination.substr(0, destination.find('{')) + "_" : destination);
    }
    const std::vector<OpenedSource> parts = open_sources(job.request.source, job.resources);
    if (destination != "-" && !is_split) {
        check_destination(destination, *job.format, job.request.policy, descriptions_of(parts));
    }
    parts.size() > 1 ||
            (takes_all_arrays(job.request.source) && job.format->name.starts_with("ome-zarr"))
        ? prepare_all(job, parts)
        : prepare_one(job, parts[0]);
    if (is_local && is_split) {
        check_split_destinations(job);
    }
    const int64_t standing = standing_bytes(job);
    for (size_t n = 0; n < parts.size(); ++n) {
        note_assumptions(job, parts[n], job.steps[n].output);
        plan_step(job, job.steps[n], standing);
    }
    if (job.request.verify) { // it holds a tile of both arrays in each thread
        job.peak_memory = std::min(job.resources.memory, 2 * job.peak_memory);
    }
    job.planning_seconds = seconds_since(start);
    return job;
}

} // namespace dicer
