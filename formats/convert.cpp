#include "formats/convert.h"

#include "core/array/text.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/digest.h"
#include "core/verify/plain_recipe.h"
#include "formats/check.h"
#include "formats/publication.h"
#include "formats/table.h"

#include <algorithm>

namespace dicer {
namespace {

void set_source(Conversion& job, Dataset dataset) {
    job.dataset = std::move(dataset);
    job.recipe = make_recipe(job.request.source.recipe, job.dataset.description.info);
    if (job.format->axis_order != nullptr) {
        const AxisOrder order = job.format->axis_order(job.recipe.result);
        job.recipe.order = permuted(job.recipe.order, order);
        job.recipe.result = permuted(job.recipe.result, order);
    }
    job.source = follow_recipe(job.dataset.source(), job.recipe);
    job.output = job.format->prepare({job.source.info, job.source.access, job.recipe.fill,
                                      job.request.output, job.request.destination == "-"});
}

std::vector<std::string> notices_of(const Conversion& job) {
    std::vector<std::string> notices = job.dataset.description.notices;
    const ArrayInfo source = permuted(job.recipe.result, inverse(job.recipe.order));
    if (job.output.names_axes && std::ranges::any_of(source.axes, &Axis::guessed)) {
        notices.push_back(
            fmt::format("the axes of shape {} are taken to be {}; --axes names them",
                        source.open_ended ? job.request.source.open.shape : to_text(source.shape),
                        join(axis_names(source.axes), ",")));
    }
    return notices;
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
        source = plain_following(job.dataset.plain(), job.recipe);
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
    const SourceRequest& source = job.request.source;
    set_source(job, open_dataset(source.name, source.open, job.resources.spill_folder));
    if (destination != "-") {
        std::vector<Path> sources = job.dataset.description.files;
        sources.emplace_back(source.name == "-" ? "/dev/stdin" : source.name);
        check_destination(destination, *job.format, job.request.overwrite, sources);
    }
    if (job.source.info.growing_axis && !job.output.can_grow) {
        set_source(job, job.dataset.spool());
    }
    job.plan = make_plan(job.source.info, job.source.access, job.output.target, job.resources);
    job.peak_memory = job.plan.peak_memory;
    if (job.request.verify) {
        // It holds a tile of both arrays in each thread.
        job.peak_memory = std::min(job.resources.memory, 2 * job.plan.peak_memory);
    }
    job.notices = notices_of(job);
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
