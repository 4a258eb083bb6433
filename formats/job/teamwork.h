// One conversion or check, shared among the processes of a team.
#pragma once

#include "core/system/team.h"
#include "formats/job/convert.h"

namespace dicer {

// A failure that every process of the team knows of, and that the first reports.
struct SharedError : Error {
    using Error::Error;
};

// Runs `step` in each process of the team, if there is one. If it fails in any, it fails in all.
void together(Team* team, const std::function<void()>& step);

// The findings of all, from each one's own.
Verdict joint_verdict(Team& team, const Verdict& own);

// Only the first process gets the whole result.
ConvertResult run_as_team(Team& team, const Conversion& job, const Observer& observer);

} // namespace dicer
