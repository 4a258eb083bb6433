#include "core/dataset/moved_margins.h"

#include "core/verify/packed.h"

#include <algorithm>
#include <optional>

namespace dicer {
namespace {

// `origins` has, for each new axis, the one that it was.
AxisOrder axes_from(const AxisOrder& axes, const AxisOrder& origins) {
    AxisOrder moved = c_order(origins.size());
    std::erase_if(moved, [&](size_t d) { return std::ranges::count(axes, origins[d]) == 0; });
    return moved;
}

// `place_of` gives a point's place in the inner image, or nothing for padding.
Margins moved_margins(const Margins& inner,
                      const std::function<AxisOrder(const AxisOrder&)>& new_axes,
                      const std::function<std::optional<Shape>(const Shape&)>& place_of) {
    std::vector<Margin> all = listed(inner);
    for (Margin& margin : all) {
        margin.axes = new_axes(margin.axes);
        margin.open = [open = margin.open, place_of] {
            return [read = open(), place_of](const Shape& point, Bytes out) {
                if (const auto place = place_of(point)) {
                    read(*place, out);
                } else {
                    std::ranges::fill(out, std::byte{0});
                }
            };
        };
    }
    return margins_of(std::move(all));
}

} // namespace

Margins margins_following(const Margins& inner, const Recipe& recipe) {
    const auto uncropped = [select = recipe.select](Shape point) -> std::optional<Shape> {
        for (size_t d = 0; d < point.size(); ++d) {
            if (point[d] >= select[d].count) {
                return std::nullopt;
            }
            point[d] = select[d].start + point[d] * select[d].step;
        }
        return point;
    };
    return margins_reordered(moved_margins(inner, std::identity{}, uncropped), recipe.order);
}

Margins margins_reordered(const Margins& inner, const AxisOrder& order) {
    if (std::ranges::is_sorted(order)) {
        return inner;
    }
    return moved_margins(
        inner, [&](const AxisOrder& axes) { return axes_from(axes, order); },
        [back = inverse(order)](const Shape& point) { return permuted(point, back); });
}

Margins margins_at(const Margins& inner, int64_t index) {
    const auto without_first = [](AxisOrder axes) {
        std::erase(axes, size_t{0});
        std::ranges::for_each(axes, [](size_t& d) { --d; });
        return axes;
    };
    return moved_margins(inner, without_first, [index](Shape point) {
        point.insert(point.begin(), index);
        return point;
    });
}

Margins margins_joined(const Margins& earlier, int64_t frames, const Margins& later) {
    std::vector<Margin> all = listed(later);
    for (size_t n = 0; n < all.size(); ++n) {
        const auto open_earlier = listed(earlier).at(n).open;
        open_earlier(); // which checks their files, before those begin to change
        all[n].is_only_copy = true;
        all[n].open = [open_earlier, open_later = all[n].open, frames] {
            return [first = open_earlier(), second = open_later(), frames](Shape point, Bytes out) {
                if (point[0] < frames) {
                    first(point, out);
                    return;
                }
                point[0] -= frames;
                second(point, out);
            };
        };
    }
    return margins_of(std::move(all));
}

Margins margins_stacked(const Stack& stack, const Margins& first, size_t member_rank,
                        const std::function<Margins(int64_t number)>& member) {
    std::vector<Margin> all = listed(first);
    for (Margin& margin : all) {
        const AxisOrder own_axes = axes_from(margin.axes, stack.member_axes);
        margin.axes = c_order(stack.outer_rank);
        margin.array.clear();
        for (const size_t d : own_axes) {
            margin.axes.push_back(stack.outer_rank + d);
        }
        margin.open = [=, name = margin.name, bytes = margin.bytes] {
            return [=, outer = whole(stack.outer_shape()), open_number = int64_t{-1},
                    read = ReadMargin()](const Shape& point, Bytes out) mutable {
                const int64_t number =
                    ravel({point.begin(), point.begin() + stack.outer_rank}, outer);
                if (number != open_number) {
                    const Margins of_member = member(number);
                    const Margin* found = margin_named(of_member, name);
                    if (found == nullptr || found->bytes != bytes) {
                        damaged("part {} of the stack lacks {}", number, margin_title(name));
                    }
                    read = found->open();
                    open_number = number;
                }
                Shape within(member_rank, 0);
                for (size_t d = 0; d < stack.member_axes.size(); ++d) {
                    within[stack.member_axes[d]] = point[stack.outer_rank + d];
                }
                read(within, out);
            };
        };
    }
    return margins_of(std::move(all));
}

} // namespace dicer
