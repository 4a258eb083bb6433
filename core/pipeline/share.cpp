#include "core/pipeline/share.h"

#include "core/layout/tiling.h"

#include <algorithm>

namespace dicer {
namespace {

// The tile that holds `point`, of those that cover `box`; adds the elements of the earlier ones.
Box descend(const Box& box, const Shape& tile, const Shape& point, int64_t& before) {
    Box rest = box;
    for (size_t d = 0; d < tile.size(); ++d) {
        const int64_t skipped = (point[d] - box.origin[d]) / tile[d] * tile[d];
        before += element_count(rest.shape) / rest.shape[d] * skipped;
        rest.origin[d] += skipped;
        rest.shape[d] = std::min(tile[d], box.shape[d] - skipped);
    }
    return rest;
}

} // namespace

const Shape& file_shape(const Grid& grid) { return grid.shard.empty() ? grid.chunk : grid.shard; }

Shape share_unit(const Target& target, const Shape& shape) {
    const Shape& file = file_shape(target.levels[0]);
    return target.levels.size() == 1 || target.copying
               ? file
               : common_multiple(
                     file, scaled(file_shape(target.levels[1]), target.pyramid.factors[0]), shape);
}

std::optional<int64_t> owner_of(const Target& target, const Shape& shape, int64_t count,
                                size_t level, const Shape& corner) {
    const auto owner_at = [&](const Shape& point) {
        int64_t before = 0;
        const Box unit = descend(whole(shape), share_unit(target, shape), point, before);
        const Box file = descend(unit, file_shape(target.levels[0]), point, before);
        __extension__ const __int128 middle = before + element_count(file.shape) / 2;
        return static_cast<int64_t>(middle * count / element_count(shape));
    };
    if (level != 1) {
        return level == 0 ? std::optional(owner_at(corner)) : std::nullopt;
    }
    const Shape& factors = target.pyramid.factors[0];
    const Box above = intersection(
        {scaled(corner, factors), scaled(file_shape(target.levels[1]), factors)}, whole(shape));
    Shape last = above.origin;
    for (size_t d = 0; d < last.size(); ++d) {
        last[d] = above.end(d) - 1;
    }
    const int64_t owner = owner_at(above.origin);
    return owner == owner_at(last) ? std::optional(owner) : std::nullopt;
}

} // namespace dicer
