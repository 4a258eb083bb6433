#include "core/dataset/pieces/piece_cells.h"

#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {

PieceCells::PieceCells(const PieceTable& pieces)
    : pieces_(pieces), cells_(whole(grid_shape(pieces.shape(), pieces.longest()))) {
    by_cell_.reserve(static_cast<size_t>(pieces.size()));
    for (int64_t n = 0; n < pieces.size(); ++n) {
        Shape cell = unravel(pieces.corner(n), pieces.shape());
        std::ranges::transform(cell, pieces.longest(), cell.begin(), std::divides{});
        by_cell_.emplace_back(ravel(cell, cells_), n);
    }
    std::ranges::sort(by_cell_);
}

std::vector<int64_t> PieceCells::meeting(const Box& box) const {
    const Shape& cell = pieces_.longest();
    Box near = box;
    for (size_t d = 0; d < cell.size(); ++d) {
        // No piece is longer than a cell, so it reaches only into the next one.
        const int64_t reach = cell[d] - 1;
        near.origin[d] = std::max<int64_t>(0, box.origin[d] - reach) / cell[d];
        near.shape[d] = (box.end(d) - 1) / cell[d] - near.origin[d] + 1;
    }
    std::vector<int64_t> found;
    for_each_common_run(near, cells_, [&](int64_t, int64_t first, int64_t count) {
        for (auto entry = std::ranges::lower_bound(by_cell_, Entry{first, 0});
             entry != by_cell_.end() && entry->first < first + count; ++entry) {
            if (element_count(overlap(pieces_.piece(entry->second).box, box).shape) > 0) {
                found.push_back(entry->second);
            }
        }
    });
    std::ranges::sort(found);
    return found;
}

} // namespace dicer
