// A picture of a plate: its wells under their rows and columns, each with its fields in a square.
#pragma once

#include "core/picture/paint.h"

#include <functional>
#include <string>
#include <vector>

namespace dicer {

struct DrawnWell {
    size_t row = 0;
    size_t column = 0;
    // Each opens a field with an element for each of so many pixels along its longer side.
    std::vector<std::function<Source(int64_t pixels)>> fields;
};

struct DrawnPlate {
    std::vector<std::string> rows;
    std::vector<std::string> columns;
    std::vector<DrawnWell> wells;
};

struct PlateSheet {
    Sheet sheet;
    size_t fields_per_well = 0; // that there is room for
};

// The wells take about `size` pixels along the plate's longer side. A channel has the same contrast
// in all of them, so that they can be compared.
PlateSheet paint_plate(const DrawnPlate& plate, int64_t size, const PaintStyle& style,
                       const Resources& resources);

} // namespace dicer
