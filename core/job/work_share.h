#pragma once

#include "core/job/conversion.h"
#include "core/pipeline/run.h"

namespace dicer {

// What a share changes about the place that a sink is made for.
struct Claim {
    OwnsFile owns;            // not set if it has every file
    bool keeps_files = false; // that earlier steps of this run have written
};

// The sinks of one pass, one for each of the unit's outputs.
struct PassSinks {
    std::vector<std::unique_ptr<Sink>> each;
    std::unique_ptr<Sink> joint; // under --split

    Sink& all() const { return joint ? *joint : *each[0]; }
};

struct PassWork {
    const Source& source;
    const Plan& plan;
    std::function<PassSinks(const Claim&)> open_sinks;
    Progress& progress;
};

struct PassOutcome {
    RunResult run;
    std::optional<PassSinks>
        to_finish; // if every level is complete, and this process is to finish them
};

// This process's part of a conversion: all of it, one --part, or its turns among MPI's ranks. The
// defaults are those of a process that works alone.
class WorkShare {
public:
    virtual ~WorkShare() = default;

    // Runs a step that only one process may take: beginning, finishing or publishing an output.
    virtual void lead(const std::function<void()>& step) const { step(); }
    // What the leader has found out in such a step.
    virtual Json from_leader(const Json& own) const { return own; }
    // Whether others may still be writing when this process fails.
    virtual bool has_company() const { return false; }
    // Whether the output is whole once this share is written.
    virtual bool completes_output() const { return true; }

    virtual PassOutcome write(const PassWork& work) const = 0;

    // Of reading the output back.
    virtual Portion portion() const { return {}; }
    virtual Verdict joint(const Verdict& own) const { return own; }
};

// Fails if the conversion cannot be shared as its team or its --part would have it.
std::unique_ptr<WorkShare> work_share(const Conversion& job);

// Adds the times and sizes of `more`.
void add_run(RunResult& sum, const RunResult& more);
// Those of all the team, once each process has got here.
RunResult joint_run(Team& team, const RunResult& own);

} // namespace dicer
