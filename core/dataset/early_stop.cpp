#include "core/dataset/early_stop.h"

#include <algorithm>

namespace dicer {

Shape extents_reached(Shape planned, int64_t found) {
    int64_t inner = element_count(planned);
    for (int64_t& extent : planned) {
        if (inner == 0) {
            break;
        }
        inner /= extent;
        extent = std::clamp<int64_t>(ceil_div(found, inner), 1, extent);
    }
    return planned;
}

Doubt early_stop(const std::string& name, const PlaneCounts& planes) {
    const std::string of_planned = planes.planned > 0 ? fmt::format(" of {}", planes.planned) : "";
    Doubt doubt{
        .fault = fmt::format("{}: the run stopped early or the file is cut short, with {}{} planes",
                             name, planes.found, of_planned),
        .way_round = "converts those under their right axes"};
    if (planes.found == 0) {
        damaged("{}", doubt.fault);
    }
    if (const int64_t missing = planes.read - planes.found; missing > 0) {
        doubt.way_round += fmt::format(", and reads {} more as zeros", missing);
        doubt.assumed =
            fmt::format("{} plane{} that {} lacks", missing, missing == 1 ? "" : "s", name);
    }
    return doubt;
}

} // namespace dicer
