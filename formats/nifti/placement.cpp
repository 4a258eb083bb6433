#include "formats/nifti/placement.h"

#include "core/array/text.h"

#include <algorithm>
#include <cmath>

namespace dicer::nifti {
namespace {

size_t nearest_axis(const Vector& direction) {
    return std::ranges::max_element(direction, {}, [](double term) { return std::abs(term); }) -
           direction.begin();
}

bool is_oblique(const Vector& direction) {
    constexpr double least_tilt = 1e-3; // a quaternion of floats is no more exact
    const double longest = std::abs(direction.at(nearest_axis(direction)));
    return std::ranges::count_if(
               direction, [&](double term) { return std::abs(term) > least_tilt * longest; }) > 1;
}

} // namespace

std::array<Vector, 3> quaternion_directions(const Vector& terms, bool is_mirrored) {
    const auto [b, c, d] = terms;
    const double a = std::sqrt(std::max(0.0, 1 - b * b - c * c - d * d));
    const double sign = is_mirrored ? -1 : 1;
    return {Vector{1 - 2 * (c * c + d * d), 2 * (b * c + a * d), 2 * (b * d - a * c)},
            Vector{2 * (b * c - a * d), 1 - 2 * (b * b + d * d), 2 * (c * d + a * b)},
            Vector{sign * 2 * (b * d + a * c), sign * 2 * (c * d - a * b),
                   sign * (1 - 2 * (b * b + c * c))}};
}

void place_axes(const Placement& placement, Description& description) {
    AxisOrder along(3);
    std::ranges::transform(placement.directions, along.begin(), nearest_axis);
    if (!is_axis_order(along, 3)) {
        along = c_order(3);
    }
    std::vector<std::string> flipped;
    bool is_turned = false;
    for (size_t n = 0; n < 3; ++n) {
        const auto d = axis_with_role(description.info.axes, "xyz"[n]);
        if (!d) {
            continue;
        }
        Axis& axis = description.info.axes[*d];
        const Vector& direction = placement.directions.at(n);
        const double start = placement.origin.at(along[n]);
        axis.translation = std::isnormal(start) ? start : 0;
        is_turned = is_turned || along[n] != n || is_oblique(direction);
        if (direction.at(along[n]) < 0) {
            flipped.push_back(axis.name);
        }
    }
    std::vector<std::string> facts;
    if (!flipped.empty()) {
        facts.push_back("flips " + join(flipped));
    }
    if (is_turned) {
        facts.emplace_back("rotates the volume");
    }
    if (!facts.empty()) {
        description.notices.push_back(
            fmt::format("reading the voxels in their stored order; the NIfTI affine, which {}, is "
                        "recorded, and only its origin is applied",
                        join(facts, " and ")));
    }
}

} // namespace dicer::nifti
