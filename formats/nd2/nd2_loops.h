// The nested loops of an experiment, which number its frames.
#pragma once

#include "core/dataset/json.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer::nd2 {

// In micrometers.
struct StagePoint {
    std::string name;
    double x = 0;
    double y = 0;
    std::optional<double> z;
};

struct Loop {
    enum Kind { time, position, depth, other };

    Kind kind = other;
    int64_t count = 1;
    double step = 0;        // as planned, in milliseconds or micrometers; 0 if there is no plan
    bool is_uneven = false; // its phases have different periods
    bool runs_backwards = false;
    std::vector<StagePoint> points; // those that were switched on
};

// Outermost first. A loop over channels adds no frames, and is left out.
std::vector<Loop> read_loops(const Json& experiment);
Shape loop_counts(const std::vector<Loop>& loops);

} // namespace dicer::nd2
