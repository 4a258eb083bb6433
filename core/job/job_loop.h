// The one loop that begins, writes, checks and publishes the units of a conversion.
#pragma once

#include "core/job/conversion.h"
#include "core/pipeline/run.h"
#include "core/system/intake.h"

namespace dicer {

// An output that failed its check, and so stays under its working name.
struct UnsoundOutput {
    std::string working_name;
    Verdict verdict;
};

// What became of a stream's bytes.
struct StreamReport {
    int64_t frames = 0; // whole ones, which the outputs hold
    std::string signal; // that ended it, if any
    bool has_failed = false;
    std::vector<Leftover> leftovers;
    std::vector<std::string> unfinished; // outputs that wait for `dicer recover`
};

struct ConvertResult {
    RunResult run; // the first array's shape, and the times and sizes of all
    int64_t source_bytes = 0;
    bool was_resumed = false;
    std::vector<std::string> outputs; // that were written; none if all was done already
    std::optional<Verdict> verdict;   // on them all
    std::vector<UnsoundOutput> unsound;
    std::optional<StreamReport> stream;
    std::string stream_problem; // why it broke off, and where its bytes are
    WayBack way_back = WayBack::none;
    std::vector<FileEnd> kept_hashes; // as `KeptRest` has them
};

// Hears how a conversion goes.
struct Observer {
    Progress& progress;
    std::function<void(std::string_view)> on_phase; // "converting" or "verifying"
};

// For a stream, a failure is part of the result, which tells what was kept.
ConvertResult run_conversion(const Conversion& job, const Observer& observer);

} // namespace dicer
