// The `verify` command: walks the units that a conversion would have written.
#pragma once

#include "core/dataset/source_request.h"
#include "core/job/output_check.h"

namespace dicer {

struct VerifyRequest {
    SourceRequest source; // without an output, this is the output
    std::string output;
    std::string split;
    bool whole = false; // all of the source, and its calibration, must be in the output
    Portion portion;
    MarkBox mark;
};

Verdict run_verification(const VerifyRequest& request, const Context& context, Progress& progress);

} // namespace dicer
