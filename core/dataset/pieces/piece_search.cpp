#include "core/dataset/pieces/piece_search.h"

#include "core/layout/tiling.h"
#include "core/layout/view.h"

#include <algorithm>
#include <numeric>

namespace dicer {

PieceSearch::PieceSearch(const PieceTable& pieces)
    : pieces_(pieces), steps_(packed_strides(pieces.shape(), 1)), irregular_(steps_.size(), false) {
    sorted_.resize(static_cast<size_t>(pieces.size()));
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::stable_sort(sorted_, {}, [&](uint32_t n) { return pieces.corner(n); });

    const Shape& cell = pieces.longest();
    int64_t filled_cells = 0;
    int64_t last_filled = -1;
    for (const uint32_t n : sorted_) {
        const Box box = pieces.piece(n).box;
        bool fills_cell = pieces.corner(n) != last_filled;
        for (size_t d = 0; d < cell.size(); ++d) {
            const bool is_aligned = box.origin[d] >= 0 && box.origin[d] % cell[d] == 0;
            irregular_[d] = irregular_[d] || !is_aligned;
            fills_cell = fills_cell && is_aligned &&
                         (box.shape[d] >= cell[d] || box.end(d) >= pieces.shape()[d]);
        }
        if (fills_cell) {
            ++filled_cells;
            last_filled = pieces.corner(n);
        }
    }
    covers_all_ = filled_cells == element_count(grid_shape(pieces.shape(), cell));
}

std::vector<int64_t> PieceSearch::meeting(const Box& box) const {
    std::vector<int64_t> found;
    search(box, 0, 0, sorted_, found);
    std::ranges::sort(found);
    return found;
}

void PieceSearch::search(const Box& box, size_t axis, int64_t base,
                         std::span<const uint32_t> numbers, std::vector<int64_t>& found) const {
    if (axis == steps_.size()) {
        for (const uint32_t n : numbers) {
            if (element_count(intersection(pieces_.piece(n).box, box).shape) > 0) {
                found.push_back(n);
            }
        }
        return;
    }
    const auto count_before = [&](int64_t index) {
        const auto first = std::ranges::lower_bound(numbers, base + index * steps_[axis], {},
                                                    [&](uint32_t n) { return pieces_.corner(n); });
        return static_cast<size_t>(first - numbers.begin());
    };
    numbers = numbers.first(count_before(box.end(axis)));
    numbers = numbers.subspan(count_before(box.origin[axis] - pieces_.longest()[axis] + 1));
    while (!numbers.empty()) {
        const int64_t index = (pieces_.corner(numbers.front()) - base) / steps_[axis];
        const size_t count = count_before(index + 1);
        search(box, axis + 1, base + index * steps_[axis], numbers.first(count), found);
        numbers = numbers.subspan(count);
    }
}

} // namespace dicer
