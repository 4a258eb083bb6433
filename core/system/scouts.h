// Scouts that are made of other scouts, and that of elements which lie in a file as they are. The
// converter and `verify` share them, as they have no say in what is read.
#pragma once

#include "core/array/layout.h"
#include "core/array/recipe.h"
#include "core/array/stack.h"
#include "core/system/file.h"
#include "core/system/lookahead.h"

#include <functional>
#include <memory>
#include <vector>

namespace dicer {

// Visits the parts of `box` in each cell of a grid from the origin, with the cell's position.
void visit_cells(const Box& box, const Shape& cell,
                 const std::function<void(const Shape& index, const Box& part)>& visit);

// The ranges of a box, with the short gaps between its rows.
void wish_for_flat(const std::shared_ptr<FarObject>& object, const Layout& layout,
                   int64_t element_bytes, const Box& box, Wishes& wishes);

// For a selection with steps that reads a remote array in such blocks: makes `part` one element
// thick where it would pass over whole blocks.
Shape without_skipped_blocks(Shape part, const Shape& block, const std::vector<Range>& ranges);

// Each of these is empty if what it is made of is not remote.

MakeScout flat_scout(const File& file, Layout layout, int64_t element_bytes);
// `inward` gives the box of the inner array, which may be empty.
MakeScout moved_scout(MakeScout inner, std::function<Box(const Box&)> inward);
// A selection with steps is read in parts of this shape, each with what it skips.
MakeScout selected_scout(MakeScout inner, std::vector<Range> ranges, Shape part = {});
// Of an array that has the inner one's last axis, of this length, within its elements.
MakeScout folded_scout(MakeScout inner, int64_t length);
// For arrays of one shape that are read side by side.
MakeScout joint_scout(MakeScout first, MakeScout second);

// For arrays that must be opened before they can be asked, which is not for the indexes' walk.
class MemberScout {
public:
    explicit MemberScout(std::function<MakeScout(int64_t)> member) : member_(std::move(member)) {}

    void announce(int64_t number, const Box& box, Wishes& wishes);

private:
    std::function<MakeScout(int64_t)> member_;
    int64_t number_ = -1;
    Scout scout_;
};

// Visits the members that a box of the stack meets, by their numbers.
void visit_members(const Stack& stack, const Box& box, const std::function<void(int64_t)>& visit);
MakeScout stacked_scout(const Stack& stack, size_t member_rank,
                        std::function<MakeScout(int64_t)> member);

} // namespace dicer
