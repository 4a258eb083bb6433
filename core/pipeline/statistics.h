#pragma once

#include "core/array/value.h"
#include "core/pipeline/source.h"
#include "core/system/resources.h"

namespace dicer {

// Of a plain array, or of one member of a union. NaN enters only its own count. A tuple counts
// once, and each of its numbers enters the rest.
struct Statistics {
    int64_t count = 0;
    int64_t nan_count = 0;
    Value min; // both empty if there is no number that has an order
    Value max;
    int64_t summed = 0;
    Complex<long double> sum{};
};

// One entry for each of `members_of` the source's type.
std::vector<Statistics> measure(const Source& source, const Resources& resources,
                                Progress& progress);

// Calls `found` with the flat indices of a union's elements that have this selector, in order.
void find_members(const Source& source, std::uint8_t selector, const Resources& resources,
                  Progress& progress, const std::function<void(std::span<const int64_t>)>& found);

} // namespace dicer
