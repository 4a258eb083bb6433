#include "formats/convert.h"

#include "core/array/text.h"

#include "core/pipeline/digest.h"

#include "formats/check.h"
#include "formats/derived.h"
#include "formats/publication.h"
#include "formats/table.h"

#include <algorithm>

namespace dicer {
namespace {

void set_source(Conversion& job, Dataset dataset, const Value& fill) {
    const ArrayInfo info = dataset.description.info;
    job.notices = dataset.description.notices;
    job.dataset = job.format->axis_order == nullptr
                      ? std::move(dataset)
                      : with_axis_order(std::move(dataset), job.format->axis_order(info));
    job.source = job.dataset.source();
    job.output = job.format->prepare({job.source.info, job.source.access, fill, job.request.output,
                                      job.request.destination == "-", job.resources.spill_folder});
    if (job.output.names_axes && std::ranges::any_of(info.axes, &Axis::guessed)) {
        job.notices.push_back(
            fmt::format("the axes of shape {} are taken to be {}; --axes names them",
                        info.open_ended ? job.request.source.open.shape : to_text(info.shape),
                        join(axis_names(info.axes), ",")));
    }
}

// An empty or overlong stream is an error; one that broke off is only a problem.
std::string stream_problem(const Conversion& job, const ArrayInfo& arrived) {
    const std::string problem = job.dataset.finish_stream();
    const size_t axis = job.source.info.growing_axis.value_or(0);
    const int64_t frames = arrived.shape[axis];
    if (frames == 0) {
        fail("{}", problem.empty() ? "the stream ended before the first selected frame" : problem);
    }
    const bool is_short = !job.source.info.open_ended && frames < job.source.info.shape[axis];
    if (problem.empty() && !is_short) {
        return "";
    }
    return fmt::format("{}; kept {} whole frame(s)",
                       problem.empty() ? "the stream ended inside the selection" : problem, frames);
}

Verdict verify_written(const Conversion& job, const Path& path, const ArrayInfo& written,
                       const std::optional<StreamDigest>& digest, Progress& progress) {
    Resources resources = job.resources;
    resources.memory = job.peak_memory;
    std::optional<PlainArray> source;
    if (!digest) {
        source = job.dataset.plain();
    }
    const auto headerless = job.format->name == "raw" ? std::optional(written) : std::nullopt;
    return verify_path(source, path, {.headerless = headerless, .digest = digest}, resources,
                       progress);
}

} // namespace

Conversion plan_conversion(ConvertRequest request, Resources resources) {
    while (request.destination.size() > 1 && request.destination.ends_with('/')) {
        request.destination.pop_back();
    }
    Conversion job{std::move(request), std::move(resources)};
    const std::string& destination = job.request.destination;
    job.format = &output_format(destination, job.request.to);
    if (destination != "-") {
        job.resources.spill_folder = folder_of(destination);
    } else if (job.format->name != "raw" || job.request.verify) {
        fail("stdout takes only raw data, which cannot be read back; write to a file instead");
    }
    const auto [dataset, fill] = open_source(job.request.source, job.resources);
    if (destination != "-") {
        check_destination(destination, *job.format, job.request.overwrite,
                          dataset.description.files);
    }
    set_source(job, dataset, fill);
    if (job.source.info.growing_axis && !job.output.can_grow) {
        set_source(job, dataset.spool(), fill);
    }
    // A long description can take more to parse than the conversion does.
    Access access = job.source.access;
    access.setup_memory =
        std::max(access.setup_memory, round_up(peak_memory_so_far() + 2 * MiB, 8 * MiB));
    const auto device =
        job.request.choose_device ? job.request.choose_device(job.source.info.bytes()) : nullptr;
    job.plan = make_plan(job.source.info, access, job.output.target, job.resources, device);
    job.peak_memory = job.plan.peak_memory;
    if (job.request.verify) {
        // It holds a tile of both arrays in each thread.
        job.peak_memory = std::min(job.resources.memory, 2 * job.plan.peak_memory);
    }

    return job;
}

ConvertResult run_conversion(const Conversion& conversion, Progress& progress,
                             const std::function<void(std::string_view)>& on_phase) {
    const ConvertRequest& request = conversion.request;
    std::optional<Publication> publication;
    if (request.destination != "-") {
        publication.emplace(request.destination, *conversion.format, request.overwrite);
    }
    const Path path = publication ? publication->path() : "";
    Source source = conversion.source;
    const bool is_stream = source.info.growing_axis.has_value();
    const auto current_digest = is_stream ? attach_digest(source) : nullptr;

    on_phase("converting");
    auto sink = conversion.output.create(path);
    ConvertResult result{
        run_plan(conversion.plan, source, *sink, conversion.resources.spill_folder, progress)};
    std::optional<StreamDigest> digest;
    if (is_stream) {
        result.stream_problem = stream_problem(conversion, result.run.info);
        digest = current_digest();
    }
    sink->finish(result.run.info, digest);
    sink.reset();
    if (request.verify) {
        publication->keep(); // from here on it is complete, and a stream cannot be had again
        on_phase("verifying");
        result.verdict = verify_written(conversion, path, result.run.info, digest, progress);
    }
    if (publication && (!result.verdict || result.verdict->passed())) {
        publication->publish(!request.no_sync);
    }
    return result;
}

} // namespace dicer
