#include "core/job/units.h"

#include "core/array/error.h"
#include "core/array/text.h"
#include "core/dataset/series/listing.h"

#include <algorithm>

namespace dicer {

std::string split_name(const std::string& pattern, const std::string& axis, int64_t index) {
    const NamePattern parsed = parse_name_pattern(pattern);
    if (parsed.axes.empty() || std::ranges::any_of(parsed.axes, [&](const std::string& name) {
            return lower_case(name) != lower_case(axis);
        })) {
        fail("--split {0}: the output's name must hold {{{0}}}, as in out_{{{0}}}.zarr", axis);
    }
    std::string name = parsed.literals[0];
    for (size_t n = 0; n < parsed.axes.size(); ++n) {
        name += fmt::format("{:0{}}", index, std::max<size_t>(1, parsed.widths[n])) +
                parsed.literals[n + 1];
    }
    return name;
}

void for_each_unit(const std::string& name, const std::optional<SplitAxis>& split,
                   const std::function<void(const Unit&)>& visit) {
    if (!split) {
        visit({{.name = name}});
        return;
    }
    for (int64_t first = 0; first < split->extent(); first += split->per_unit) {
        Unit unit;
        for (int64_t index = first; index < std::min(first + split->per_unit, split->extent());
             ++index) {
            unit.push_back({.name = split_name(name, split->name, index), .index = index});
        }
        visit(unit);
    }
}

} // namespace dicer
