#pragma once

#include "core/dataset/pieces/piece_table.h"

#include <utility>
#include <vector>

namespace dicer {

// Finds pieces for `verify` and the proofs, by the cell of a grid in which each one begins. The
// converter has `PieceSearch`.
class PieceCells {
public:
    // `pieces` must outlive it.
    explicit PieceCells(const PieceTable& pieces);

    // The numbers of those that meet `box`, in ascending order.
    std::vector<int64_t> meeting(const Box& box) const;
    int64_t held_bytes() const { return std::ssize(by_cell_) * int64_t{sizeof(Entry)}; }

private:
    using Entry = std::pair<int64_t, int64_t>; // a cell and a piece

    const PieceTable& pieces_;
    Box cells_;
    std::vector<Entry> by_cell_;
};

} // namespace dicer
