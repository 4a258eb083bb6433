// The one loop that begins, writes, checks and publishes the units of a conversion.
#pragma once

#include "core/job/conversion.h"
#include "core/pipeline/run.h"

namespace dicer {

// An output that failed its check, and so stays under its working name.
struct UnsoundOutput {
    std::string working_name;
    Verdict verdict;
};

struct ConvertResult {
    RunResult run; // the first array's shape, and the times and sizes of all
    int64_t source_bytes = 0;
    bool was_resumed = false;
    std::vector<std::string> outputs; // that were written; none if all was done already
    std::optional<Verdict> verdict;   // on them all
    std::vector<UnsoundOutput> unsound;
    std::string stream_problem; // the stream broke off, and its whole frames were kept
    WayBack way_back = WayBack::none;
    std::vector<FileEnd> kept_hashes; // as `KeptRest` has them
};

// Hears how a conversion goes.
struct Observer {
    Progress& progress;
    std::function<void(std::string_view)> on_phase; // "converting" or "verifying"
};

ConvertResult run_conversion(const Conversion& job, const Observer& observer);

} // namespace dicer
