// The check that --verify adds to a conversion.
#pragma once

#include "core/job/conversion.h"
#include "core/job/output_check.h"

#include <optional>
#include <vector>

namespace dicer {

struct WrittenOutput {
    const Destination& destination;
    const std::vector<PlannedArray>& arrays;
    const Path& path;
    // Of a stream, which is then the only array.
    const std::optional<ArrayInfo>& final_info;
    const std::optional<StreamDigest>& digest;
};

// Reads each array back: against its source or, for a stream, its digest.
Verdict read_back(const Conversion& job, const WrittenOutput& output, const Portion& portion,
                  Progress& all_progress);

} // namespace dicer
