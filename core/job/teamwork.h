// One conversion or check, shared among the processes of a team.
#pragma once

#include "core/dataset/json.h"
#include "core/system/team.h"
#include "core/verify/verify.h"

namespace dicer {

// A failure that every process of the team knows of, and that the first reports.
struct SharedError : Error {
    using Error::Error;
};

// Runs `step` in each process of the team, if there is one. If it fails in any, it fails in all.
void run_or_fail_together(Team* team, const std::function<void()>& step);

// What each process has, by rank.
std::vector<Json> gather_json(Team& team, const Json& own);

// The findings of all, from each one's own.
Verdict joint_verdict(Team& team, const Verdict& own);

} // namespace dicer
