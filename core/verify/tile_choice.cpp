#include "core/verify/tile_choice.h"

#include "core/verify/window.h"

#include <algorithm>
#include <numeric>

namespace dicer {
namespace {

// A multiple of `unit` that wastes little of blocks of length `other`.
int64_t extent_for_both(int64_t unit, int64_t other, bool must_align) {
    if (!must_align || 4 * other <= unit) {
        return round_up(other, unit);
    }
    const int64_t to_common = other / std::gcd(unit, other);
    return unit * std::min(to_common, ceil_div(3 * other, unit));
}

Shape suited_to(Shape tile, const PlainArray& array, const Shape& factors, const Shape& shape) {
    for (size_t d = 0; d < tile.size(); ++d) {
        tile[d] = extent_for_both(tile[d], array.block[d] * factors[d], array.decodes);
    }
    return clamp_to(tile, shape);
}

TileChoice with_inner(const LevelCheck& check, const Shape& inner) {
    TileChoice choice{inner, inner, {}, reading_bytes(check.level, inner)};
    if (check.source) {
        choice.bytes_per_thread += reading_bytes(*check.source, inner);
    }
    if (check.next) {
        choice.outer = suited_to(inner, *check.next, check.factors, check.level.info.shape);
        choice.bytes_per_thread +=
            reading_bytes(*check.next, grid_shape(choice.outer, check.factors)) +
            element_count(grid_shape(inner, check.factors)) * check.level.info.type.bytes;
    }
    return choice;
}

// Halves the axis that is longest in units, until the threads fit or the tile is one unit.
TileChoice shrunk_to_fit(const LevelCheck& check, Shape inner, const Shape& unit,
                         const Resources& resources) {
    const int64_t room =
        (resources.memory - resources.held - process_bytes) / resources.threads - thread_bytes;
    while (true) {
        TileChoice choice = with_inner(check, inner);
        const Shape units = grid_shape(inner, unit);
        const auto d = static_cast<size_t>(std::ranges::max_element(units) - units.begin());
        if (choice.bytes_per_thread <= room || units[d] == 1) {
            return choice;
        }
        inner[d] = ceil_div(units[d], 2) * unit[d];
    }
}

} // namespace

TileChoice choose_tiles(const LevelCheck& check, const Resources& resources) {
    const Shape& shape = check.level.info.shape;
    const Shape same(shape.size(), 1);
    const int64_t least_elements = 2 * MiB / check.level.info.type.bytes;
    Shape unit = check.level.decodes ? check.level.block : same;
    for (size_t d = 0; check.next && d < unit.size(); ++d) {
        unit[d] = std::lcm(unit[d], check.factors[d]);
    }
    const auto suited = [&](const Shape& tile, const std::optional<PlainArray>& source) {
        return lengthened(suited_to(source ? suited_to(tile, *source, same, shape) : tile,
                                    check.level, same, shape),
                          shape, least_elements);
    };
    const Shape ideal = suited(unit, check.source);
    TileChoice choice = shrunk_to_fit(check, ideal, unit, resources);
    if (!check.source || !check.source->decodes) {
        return choice;
    }
    const Shape block = clamp_to(check.source->block, shape);
    if (element_count(grid_shape(block, choice.inner)) <= 2) {
        return choice;
    }
    // Too much would be decoded again and again, so the source comes through a window instead.
    LevelCheck windowed = check;
    windowed.source->reader_bytes = MiB;
    windowed.source->bytes_per_element = 0;
    const Shape rows = lengthened(unit, shape, 4 * least_elements);
    choice = shrunk_to_fit(windowed, rows, unit, resources);
    choice.window = suited_to(choice.outer, *check.source, same, shape);
    return choice;
}

} // namespace dicer
