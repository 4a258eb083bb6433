#pragma once

#include "core/dataset/description.h"

#include <array>

namespace dicer::nifti {

using Vector = std::array<double, 3>;

// Where a volume lies in the scanner's or an atlas's space.
struct Placement {
    std::array<Vector, 3> directions{}; // of the array's x, y and z
    Vector origin{};                    // the centre of the first voxel
};

// From the last three terms of a unit quaternion.
std::array<Vector, 3> quaternion_directions(const Vector& terms, bool is_mirrored);

// Gives the axes their translations, with a notice if they do not run as those of the space do.
void place_axes(const Placement& placement, Description& description);

} // namespace dicer::nifti
