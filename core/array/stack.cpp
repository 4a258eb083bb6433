#include "core/array/stack.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer {

bool mean_the_same(const Axis& a, const Axis& b) {
    return a.name == b.name || (axis_role(a) != 0 && axis_role(a) == axis_role(b));
}

Stack make_stack(const Shape& outer_shape, std::vector<Axis> outer_axes, const ArrayInfo& member) {
    Stack stack{member, outer_shape.size()};
    Shape shape = outer_shape;
    std::vector<Axis> axes = std::move(outer_axes);
    for (size_t d = 0; d < member.rank(); ++d) {
        Axis axis = member.axes[d];
        const auto outer = std::span(axes).first(stack.outer_rank);
        const auto same =
            std::ranges::find_if(outer, [&](const Axis& a) { return mean_the_same(a, axis); });
        if (same != outer.end() && member.shape[d] == 1 && d + 1 < member.rank()) {
            same->scale = same->scale ? same->scale : axis.scale;
            same->unit = same->unit.empty() ? axis.unit : same->unit;
            same->translation = axis.translation;
            continue;
        }
        if (same != outer.end() && !axis.guessed) {
            fail("each file has an axis {} already; give the series' axis another name", axis.name);
        }
        axis.name = same != outer.end() ? "" : axis.name;
        stack.member_axes.push_back(d);
        shape.push_back(member.shape[d]);
        axes.push_back(axis);
    }
    name_remaining(axes);
    stack.info.shape = make_array_info(shape, member.type).shape;
    stack.info.axes = axes;
    if (channel_count(stack.info) != channel_count(member)) {
        pick_channels(stack.info, {});
    }
    return stack;
}

} // namespace dicer
