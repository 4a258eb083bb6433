#include "formats/job/teamwork.h"

#include "formats/job/writing.h"
#include "formats/store/files.h"

#include <algorithm>

namespace dicer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Check, name, failures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, at, expected, found, file)

namespace {

constexpr int64_t most_turns_per_process = 64;

std::vector<Json> gather_json(Team& team, const Json& own) {
    std::vector<Json> all;
    for (const std::string& text : team.gather(json_text(own))) {
        all.push_back(parse_json(text));
    }
    return all;
}

void add_findings(Verdict& sum, const Json& more) {
    for (const Check& check : more.at("checks").get<std::vector<Check>>()) {
        auto same = std::ranges::find(sum.checks, check.name, &Check::name);
        same = same == sum.checks.end() ? sum.checks.insert(same, {check.name}) : same;
        std::ranges::copy_if(check.failures, std::back_inserter(same->failures),
                             [&](const std::string& failure) {
                                 return std::ranges::count(same->failures, failure) == 0;
                             });
    }
    sum.compared += more.at("compared").get<int64_t>();
    sum.differences.count += more.at("differing").get<int64_t>();
    if (!sum.differences.first && more.contains("first")) {
        sum.differences.first = more.at("first").get<Difference>();
    }
}

// What one process takes at a time, as a box of the level that the pass reads. Whole files of the
// next level come along with the first pass, and the plan's blocks are read whole, if that leaves
// enough turns to even the work out.
Shape turn_shape(const Target& target, const Sweep& sweep, int processes) {
    const SweepGoal& goal = sweep.goal;
    const Shape& shape = goal.info.shape;
    Shape turn = goal.stores ? share_unit(target, shape)
                             : scaled(file_shape(target.levels[goal.level + 1]),
                                      target.pyramid.factors[goal.level]);
    if (goal.stores && element_count(grid_shape(shape, turn)) < 2 * int64_t{processes}) {
        turn = file_shape(target.levels[0]);
    }
    if (const Shape wider = common_multiple(turn, sweep.block, shape);
        element_count(grid_shape(shape, wider)) >= 4 * int64_t{processes}) {
        turn = wider;
    }
    return grown(turn, shape, c_order(shape.size()),
                 element_count(shape) / (most_turns_per_process * processes));
}

void share_pass(Team& team, const Conversion& job, const Step& step, Plan plan, Site site,
                const Observer& observer, ConvertResult& result) {
    const SweepGoal& goal = plan.passes[0].sweep.goal;
    const Target& target = plan.target;
    const Box all = whole(goal.info.shape);
    // Plans follow each machine's threads and memory, so the first process decides.
    const Json turn = gather_json(team, turn_shape(target, plan.passes[0].sweep, team.size))[0];
    const Tiling turns(all, turn.get<Shape>());
    site.owns = [&](size_t level, const Shape& corner) {
        Box file{corner, file_shape(target.levels[level])};
        if (level > goal.level) {
            const Shape& factors = target.pyramid.factors[goal.level];
            file = {scaled(file.origin, factors), scaled(file.shape, factors)};
        }
        file = intersection(file, all);
        return intersection(file, *plan.region).shape == file.shape;
    };
    team.deal(turns.size(), [&](int64_t number) {
        plan.region = turns[number];
        add_run(result, run_plan(plan, step.source, *step.output.create(site),
                                 job.resources.spill_folder, observer.progress));
    });
    team.gather(""); // the next level is made from everyone's files
}

void share_step(Team& team, const Conversion& job, const Step& step, Site site,
                const Observer& observer, ConvertResult& result) {
    Plan plan = step.plan;
    plan.passes.resize(1);
    share_pass(team, job, step, plan, site, observer, result);
    site.resumes = true;
    const Plan later = make_plan(step.source.info, step.plan.passes[0].sweep.goal.access,
                                 plan.target, job.resources, plan.device, Passes::after_shares);
    for (const Pass& pass : later.passes) {
        plan.passes = {pass};
        share_pass(team, job, step, plan, site, observer, result);
    }
    if (team.rank == 0) {
        const auto sink = step.output.create(site);
        for (size_t level = 0; level < plan.target.levels.size(); ++level) {
            sink->finish_level(level, level_info(plan.target.pyramid, step.source.info, level));
        }
        sink->finish(step.source.info, std::nullopt);
    }
}

void sum_runs(Team& team, const Conversion& job, ConvertResult& result) {
    const RunResult own = std::exchange(result.run, {});
    for (const Json& run :
         gather_json(team, {own.stored_bytes, own.serial_seconds, own.stage_seconds})) {
        add_run(result, {.info = job.steps[0].source.info,
                         .stage_seconds = run.at(2),
                         .serial_seconds = run.at(1),
                         .stored_bytes = run.at(0)});
    }
    result.source_bytes = 0;
    for (const Step& step : job.steps) {
        result.source_bytes += step.source.info.bytes();
    }
}

} // namespace

void together(Team* team, const std::function<void()>& step) {
    if (team == nullptr) {
        return step();
    }
    std::string message;
    try {
        step();
    } catch (const std::exception& error) {
        message = error_text(error);
    }
    const std::vector<std::string> all = team->gather(message);
    if (const auto failed = std::ranges::find(all, false, &std::string::empty);
        failed != all.end()) {
        throw SharedError(failed == all.begin()
                              ? *failed
                              : fmt::format("rank {}: {}", failed - all.begin(), *failed));
    }
}

Verdict joint_verdict(Team& team, const Verdict& own) {
    Json json{
        {"checks", own.checks}, {"compared", own.compared}, {"differing", own.differences.count}};
    if (own.differences.first) {
        json["first"] = *own.differences.first;
    }
    Verdict sum{
        .unchecked = own.unchecked, .not_covered = own.not_covered, .calibration = own.calibration};
    for (const Json& each : gather_json(team, json)) {
        add_findings(sum, each);
    }
    return sum;
}

ConvertResult run_as_team(Team& team, const Conversion& job, const Observer& observer) {
    const ConvertRequest& request = job.request;
    std::vector<std::unique_ptr<Publication>> publications; // the first process holds it
    together(&team, [&] {
        if (!job.format->is_folder || request.policy.live || request.policy.is_shared() ||
            !request.split.empty() || job.steps[0].dataset.finish_stream) {
            fail("dicer-mpi writes one .zarr or .ome.zarr from files, without --live, --part, "
                 "--finish or --split; dicer does the rest");
        }
        if (team.rank == 0 && !is_done(job, request.destination, job.steps)) {
            publications.push_back(
                begin_publication(job, request.destination, job_identity(job), observer));
            publications[0]->keep(); // the others may still be writing when this one fails
        }
    });
    const Json begun =
        gather_json(team, publications.empty() ? Json()
                                               : Json{publications[0]->site().path,
                                                      publications[0]->site().resumes})[0];
    ConvertResult result;
    if (begun.is_null()) {
        return result;
    }
    Site site{.path = begun.at(0).get<std::string>(), .resumes = begun.at(1)};
    site.store = is_url(site.path) ? store_at(site.path)
                                   : directory_store(site.path, !request.policy.no_sync);
    for (const Step& step : job.steps) {
        share_step(team, job, step, site, observer, result);
    }
    sum_runs(team, job, result);
    for (size_t n = 0; n < job.steps.size() && request.verify; ++n) {
        verify_step(job, job.steps[n], site.path, job.steps[n].source.info, std::nullopt, observer,
                    result);
    }
    if (result.verdict) {
        result.verdict = joint_verdict(team, *result.verdict);
    }
    together(&team, [&] {
        if (team.rank == 0 && (!result.verdict || result.verdict->passed())) {
            publications[0]->publish();
        }
    });
    result.outputs = {request.destination};
    result.working_name = site.path;
    result.was_resumed = site.resumes;
    return result;
}

} // namespace dicer
