#pragma once

#include "core/dataset/pieces/piece_table.h"

#include <span>
#include <vector>

namespace dicer {

// Finds pieces for the converter, by a search along one axis after another among their corners.
class PieceSearch {
public:
    // `pieces` must outlive it.
    explicit PieceSearch(const PieceTable& pieces);

    // The numbers of those that meet `box`, in ascending order.
    std::vector<int64_t> meeting(const Box& box) const;
    // Whether some piece begins off the lines of a grid of the longest, along this axis.
    bool is_irregular(size_t axis) const { return irregular_[axis]; }
    // If so, no element need be filled.
    bool covers_all() const { return covers_all_; }
    int64_t held_bytes() const { return std::ssize(sorted_) * int64_t{sizeof(uint32_t)}; }

private:
    // `numbers` begin alike along the axes before `axis`, which makes `base` of their corners.
    void search(const Box& box, size_t axis, int64_t base, std::span<const uint32_t> numbers,
                std::vector<int64_t>& found) const;

    const PieceTable& pieces_;
    Shape steps_;
    std::vector<uint32_t> sorted_;
    std::vector<bool> irregular_;
    bool covers_all_ = false;
};

} // namespace dicer
