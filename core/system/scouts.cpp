#include "core/system/scouts.h"

#include <algorithm>
#include <utility>

namespace dicer {

void visit_cells(const Box& box, const Shape& cell,
                 const std::function<void(const Shape& index, const Box& part)>& visit) {
    if (element_count(box.shape) == 0) {
        return;
    }
    Shape first(cell.size());
    std::ranges::transform(box.origin, cell, first.begin(), std::divides{});
    Shape index = first;
    Box part = box;
    for (bool has_more = true; has_more;) {
        for (size_t d = 0; d < cell.size(); ++d) {
            part.origin[d] = std::max(box.origin[d], index[d] * cell[d]);
            part.shape[d] = std::min(box.end(d), (index[d] + 1) * cell[d]) - part.origin[d];
        }
        visit(index, part);
        has_more = false;
        for (size_t d = cell.size(); !has_more && d-- > 0;) {
            has_more = ++index[d] * cell[d] < box.end(d);
            index[d] = has_more ? index[d] : first[d];
        }
    }
}

void wish_for_flat(const std::shared_ptr<FarObject>& object, const Layout& layout,
                   int64_t element_bytes, const Box& box, Wishes& wishes) {
    if (!object || wishes.is_for_indexes()) {
        return;
    }
    const AxisOrder order = order_of(layout.strides);
    visit_cells(box, layout.tile, [&](const Shape& tile, const Box& part) {
        Box starts = part; // of its runs
        int64_t span = element_bytes;
        for (auto d = order.rbegin(); d != order.rend(); ++d) {
            if (layout.strides[*d] - span <= joined_gap_bytes) {
                span += (std::exchange(starts.shape[*d], 1) - 1) * layout.strides[*d];
            }
        }
        // In the file's order, so that neighbours are joined.
        const Shape one(order.size(), 1);
        const Box walk{permuted(starts.origin, order), permuted(starts.shape, order)};
        visit_cells(walk, one, [&](const Shape& point, const Box&) {
            int64_t offset = layout.offset;
            for (size_t n = 0; n < order.size(); ++n) {
                const size_t d = order[n];
                offset += tile[d] * layout.tile_strides[d] +
                          point[n] % layout.tile[d] * layout.strides[d];
            }
            wishes.range(object, offset, span);
        });
    });
}

Shape without_skipped_blocks(Shape part, const Shape& block, const std::vector<Range>& ranges) {
    for (size_t d = 0; d < part.size() && element_count(block) > 1; ++d) {
        part[d] = ranges[d].step > block[d] ? 1 : part[d];
    }
    return part;
}

MakeScout flat_scout(const File& file, Layout layout, int64_t element_bytes) {
    if (!file.far()) {
        return nullptr;
    }
    return [object = file.far(), layout = std::move(layout), element_bytes] {
        return [=](const Box& box, Wishes& wishes) {
            wish_for_flat(object, layout, element_bytes, box, wishes);
        };
    };
}

MakeScout moved_scout(MakeScout inner, std::function<Box(const Box&)> inward) {
    if (!inner) {
        return nullptr;
    }
    return [inner = std::move(inner), inward = std::move(inward)] {
        return [scout = inner(), inward](const Box& box, Wishes& wishes) {
            if (const Box moved = inward(box); element_count(moved.shape) > 0) {
                scout(moved, wishes);
            }
        };
    };
}

MakeScout selected_scout(MakeScout inner, std::vector<Range> ranges, Shape part) {
    MakeScout covering = moved_scout(std::move(inner), [ranges = std::move(ranges)](Box box) {
        for (size_t d = 0; d < ranges.size(); ++d) {
            box.origin[d] = ranges[d].start + box.origin[d] * ranges[d].step;
            box.shape[d] = (box.shape[d] - 1) * ranges[d].step + 1;
        }
        return box;
    });
    if (!covering || part.empty()) {
        return covering;
    }
    return [covering = std::move(covering), part = std::move(part)] {
        return [scout = covering(), part](const Box& box, Wishes& wishes) {
            visit_cells(box, part, [&](const Shape&, const Box& each) { scout(each, wishes); });
        };
    };
}

MakeScout folded_scout(MakeScout inner, int64_t length) {
    return moved_scout(std::move(inner), [length](Box box) {
        box.origin.push_back(0);
        box.shape.push_back(length);
        return box;
    });
}

MakeScout joint_scout(MakeScout first, MakeScout second) {
    if (!first || !second) {
        return first ? first : second;
    }
    return [first = std::move(first), second = std::move(second)] {
        return [one = first(), other = second()](const Box& box, Wishes& wishes) {
            one(box, wishes);
            other(box, wishes);
        };
    };
}

void MemberScout::announce(int64_t number, const Box& box, Wishes& wishes) {
    if (wishes.is_for_indexes()) {
        return;
    }
    if (std::exchange(number_, number) != number) {
        const MakeScout make = member_(number);
        scout_ = make ? make() : nullptr;
    }
    if (scout_) {
        scout_(box, wishes);
    }
}

void visit_members(const Stack& stack, const Box& box, const std::function<void(int64_t)>& visit) {
    Shape member = stack.info.shape;
    std::fill_n(member.begin(), stack.outer_rank, 1);
    visit_cells(box, member, [&](const Shape& index, const Box&) {
        int64_t number = 0;
        for (size_t d = 0; d < stack.outer_rank; ++d) {
            number = number * stack.info.shape[d] + index[d];
        }
        visit(number);
    });
}

MakeScout stacked_scout(const Stack& stack, size_t member_rank,
                        std::function<MakeScout(int64_t)> member) {
    return [stack, member_rank, member = std::move(member)] {
        return [=, members = MemberScout(member)](const Box& box, Wishes& wishes) mutable {
            Box inner{Shape(member_rank, 0), Shape(member_rank, 1)};
            for (size_t n = 0; n < stack.member_axes.size(); ++n) {
                inner.origin[stack.member_axes[n]] = box.origin[stack.outer_rank + n];
                inner.shape[stack.member_axes[n]] = box.shape[stack.outer_rank + n];
            }
            visit_members(stack, box,
                          [&](int64_t number) { members.announce(number, inner, wishes); });
        };
    };
}

} // namespace dicer
