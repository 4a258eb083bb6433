#pragma once

#include "core/pipeline/run.h"
#include "core/verify/verify.h"
#include "formats/job/destination.h"
#include "formats/open_source.h"

namespace dicer {

struct ConvertRequest {
    SourceRequest source;
    std::string destination;
    std::string to;
    OutputOptions output;
    std::string split;
    // The device for an array of this many bytes; null for the CPU.
    std::function<std::shared_ptr<const Device>(int64_t bytes)> choose_device;
    Policy policy;
    bool verify = false;
};

// One array on its way into an output, with the axes as they will be there. Under --split, the
// source has the split axis first, and the rest is for a batch of outputs.
struct Step {
    Dataset dataset;
    Source source;
    OutputRequest request;
    Output output;
    Plan plan;
};

// A conversion that is checked and planned, and has written nothing yet.
struct Conversion {
    ConvertRequest request;
    Resources resources;
    const OutputFormat* format = nullptr;
    std::vector<Step> steps; // several for --array all
    int64_t peak_memory = 0; // with the check that --verify adds
    std::vector<std::string> notices;
    double planning_seconds = 0;
};

Conversion plan_conversion(ConvertRequest request, Resources resources);

struct ConvertResult {
    RunResult run; // the first array's shape, and the times and sizes of all
    int64_t source_bytes = 0;
    bool was_resumed = false;
    std::vector<std::string> outputs; // that were written; none if all was done already
    std::optional<Verdict> verdict;   // if it failed, the output stays under its working name
    std::string working_name;
    std::string stream_problem; // the stream broke off, and its whole frames were kept
};

// Hears how a conversion goes.
struct Observer {
    Progress& progress;
    std::function<void(std::string_view)> on_phase; // "converting" or "verifying"
    std::function<void(const std::vector<std::string>&)> on_notices;
};

ConvertResult run_conversion(const Conversion& conversion, const Observer& observer);

} // namespace dicer
