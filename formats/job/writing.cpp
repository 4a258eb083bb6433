#include "formats/job/writing.h"

#include "formats/job/check.h"
#include "formats/job/remote_publication.h"
#include "formats/job/split.h"

#include "core/pipeline/digest.h"
#include "core/system/team.h"

#include <algorithm>

namespace dicer {
namespace {

struct Written {
    ArrayInfo info;
    std::optional<StreamDigest> digest;
};

Written write_step(const Conversion& job, const Step& step, Site site, const Observer& observer,
                   ConvertResult& result) {
    Source source = step.source;
    const auto growing = source.info.growing_axis;
    const auto digests = growing ? attach_digest(source) : nullptr;
    Plan plan = step.plan;
    plan.passes.resize(site.share ? 1 : plan.passes.size()); // the rest span the shares
    if (site.share) {
        site.owns = [&](size_t level, const Shape& corner) {
            return owner_of(plan.target, source.info.shape, site.share->count, level, corner) ==
                   site.share->number;
        };
    }
    const auto sink = step.output.create(site);
    const RunResult run =
        run_plan(plan, source, *sink, job.resources.spill_folder, observer.progress);
    add_run(result, run);
    Written written{run.info};
    if (growing) {
        result.stream_problem = stream_problem(step, run.info.shape[*growing]);
        written.digest = digests()[0];
    }
    const auto start = std::chrono::steady_clock::now();
    if (!site.share) {
        sink->finish(written.info, written.digest);
    }
    result.run.serial_seconds += seconds_since(start);
    return written;
}

} // namespace

std::unique_ptr<Publication> begin_publication(const Conversion& job, const std::string& name,
                                               const Json& identity, const Observer& observer) {
    auto publication = is_url(name)
                           ? remote_publication(name, job.request.policy, identity)
                           : local_publication(name, *job.format, job.request.policy, identity);
    observer.on_notices(publication->notices());
    return publication;
}

void keeping_progress(std::span<const std::unique_ptr<Publication>> publications,
                      const std::function<void()>& write) {
    std::string message;
    try {
        return write();
    } catch (const SystemError& error) {
        message = error.what();
    } catch (const std::filesystem::filesystem_error& error) {
        message = error_text(error);
    }
    std::string advice;
    for (const auto& publication : publications) {
        const std::string own = publication->keep_for_later();
        advice = advice.empty() ? own : advice;
    }
    throw SystemError(advice.empty() ? message : message + "; " + advice);
}

void add_run(ConvertResult& result, const RunResult& run) {
    RunResult& all = result.run;
    all.info = all.info.shape.empty() ? run.info : all.info;
    all.stored_bytes += run.stored_bytes;
    all.serial_seconds += run.serial_seconds;
    std::ranges::transform(all.stage_seconds, run.stage_seconds, all.stage_seconds.begin(),
                           std::plus{});
    result.source_bytes += run.info.bytes();
}

std::string stream_problem(const Step& step, int64_t frames) {
    const ArrayInfo& info = step.source.info;
    const std::string problem = step.dataset.finish_stream();
    if (frames == 0) {
        fail("{}", problem.empty() ? "the stream ended before the first selected frame" : problem);
    }
    const bool is_short = !info.open_ended && frames < info.shape[info.growing_axis.value_or(0)];
    if (problem.empty() && !is_short) {
        return "";
    }
    return fmt::format("{}; kept {} whole frame(s)",
                       problem.empty() ? "the stream ended inside the selection" : problem, frames);
}

void verify_step(const Conversion& job, const Step& step, const std::string& name,
                 const ArrayInfo& written, const std::optional<StreamDigest>& digest,
                 const Observer& observer, ConvertResult& result) {
    observer.on_phase("verifying");
    Resources resources = job.resources;
    resources.memory = job.peak_memory;
    OutputHints hints{.open = {.array = step.output.array, .lists_others = false},
                      .digest = digest};
    hints.headerless = job.format->name == "raw" ? std::optional(written) : std::nullopt;
    if (const Team* team = resources.team) {
        hints.share = {team->rank, team->size};
    }
    const auto source = digest ? std::nullopt : std::optional(step.dataset.plain());
    Verdict verdict = verify_path(source, name, hints, resources, observer.progress);
    if (!verdict.passed() && result.working_name.empty()) {
        result.working_name = name;
    }
    merge(result.verdict, std::move(verdict), job.steps.size() > 1 ? step.output.array : "");
}

void publish_if_sound(Publication& publication, const std::string& name, ConvertResult& result) {
    if (!result.stream_problem.empty() && publication.site().path != name && is_present(name)) {
        publication.keep();
        result.stream_problem += fmt::format(" as {}, and left the older {} alone",
                                             publication.site().path.string(), name);
    } else if (!result.verdict || result.verdict->passed()) {
        const auto start = std::chrono::steady_clock::now();
        publication.publish();
        result.run.serial_seconds += seconds_since(start);
    }
}

ConvertResult run_conversion(const Conversion& conversion, const Observer& observer) {
    const ConvertRequest& request = conversion.request;
    const std::vector<Step>& steps = conversion.steps;
    if (!request.split.empty()) {
        return run_split(conversion, observer);
    }
    ConvertResult result;
    if (request.destination == "-") {
        observer.on_phase("converting");
        write_step(conversion, steps[0], {}, observer, result);
        return result;
    }
    if (is_done(conversion, request.destination, steps)) {
        return result;
    }
    const std::array publications{
        begin_publication(conversion, request.destination, job_identity(conversion), observer)};
    Publication& publication = *publications[0];
    keeping_progress(publications, [&] {
        std::vector<Written> written;
        for (const Step& step : steps) {
            observer.on_phase("converting");
            written.push_back(write_step(conversion, step, publication.site(), observer, result));
        }
        for (size_t n = 0; n < steps.size() && request.verify; ++n) {
            publication.keep(); // from here on it is complete, and a stream cannot be had again
            verify_step(conversion, steps[n], publication.site().path, written[n].info,
                        written[n].digest, observer, result);
        }
        publish_if_sound(publication, request.destination, result);
    });
    result.outputs = {request.destination};
    result.was_resumed = publication.site().resumes;
    return result;
}

} // namespace dicer
