#pragma once

#include "core/pipeline/run.h"
#include "formats/open_source.h"
#include "formats/output.h"

namespace dicer {

struct ConvertRequest {
    SourceRequest source;
    std::string destination;
    std::string to;
    OutputOptions output;
    // The device for an array of this many bytes; null for the CPU.
    std::function<std::shared_ptr<const Device>(int64_t bytes)> choose_device;
    bool overwrite = false;
    bool verify = false;
    bool no_sync = false;
};

// A conversion that is checked and planned, and has written nothing yet.
struct Conversion {
    ConvertRequest request;
    Resources resources;
    const OutputFormat* format = nullptr;
    Dataset dataset;

    Source source;
    Output output;
    Plan plan;
    int64_t peak_memory = 0; // with the check that --verify adds
    std::vector<std::string> notices;
};

Conversion plan_conversion(ConvertRequest request, Resources resources);

struct ConvertResult {
    RunResult run;
    std::optional<Verdict> verdict; // if it failed, the output stays under its working name
    std::string stream_problem;     // the stream broke off, and its whole frames were kept
};

// Calls `on_phase` with "converting" and "verifying".
ConvertResult run_conversion(const Conversion& conversion, Progress& progress,
                             const std::function<void(std::string_view)>& on_phase);

} // namespace dicer
