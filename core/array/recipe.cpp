#include "core/array/recipe.h"

#include "core/array/text.h"
#include "core/array/union_type.h"

#include <algorithm>

namespace dicer {
namespace {

void rename_axes(ArrayInfo& info, std::string_view text) {
    const auto channel_axis = axis_with_role(info.axes, 'c');
    const std::vector<Axis> before = info.axes;
    if (!name_axes(info.axes, parse_names(text, info.axes))) {
        fail("'{}' does not give {} different names, one for each axis of shape {}", text,
             info.rank(), to_text(info.shape));
    }
    // A slice spacing is no time step.
    const auto kind = [](const Axis& axis) {
        const char role = axis_role(axis);
        return role == 't' || role == 'c' ? role : 's';
    };
    for (size_t d = 0; d < info.rank(); ++d) {
        if (axis_role(before[d]) != 0 && axis_role(info.axes[d]) != 0 &&
            kind(before[d]) != kind(info.axes[d])) {
            info.axes[d] = {.name = info.axes[d].name};
        }
    }
    if (channel_axis != axis_with_role(info.axes, 'c')) {
        pick_channels(info, {});
    }
}

void keep_channels(ArrayInfo& info, const Range& range) {
    Shape indices;
    for (int64_t i = 0; i < range.count && !(info.channels.empty() && info.colours.empty()); ++i) {
        indices.push_back(range.start + i * range.step);
    }
    pick_channels(info, indices);
}

void crop(ArrayInfo& info, const std::vector<Range>& ranges) {
    for (size_t d = 0; d < info.rank(); ++d) {
        if (d == info.growing_axis &&
            ranges[d].start + ranges[d].count * ranges[d].step < info.shape[d]) {
            info.open_ended = false;
        }
        info.shape[d] = ranges[d].count;
        if (Axis& axis = info.axes[d]; axis.translation != 0) {
            axis.translation += static_cast<double>(ranges[d].start) * axis.scale.value_or(1);
        }
        if (info.axes[d].scale) {
            *info.axes[d].scale *= static_cast<double>(ranges[d].step);
        }
    }
    if (const auto axis = axis_with_role(info.axes, 'c')) {
        keep_channels(info, ranges[*axis]);
    }
}

void pad(ArrayInfo& info, std::string_view text) {
    const Shape padded = parse_extents(text, info.axes, info.shape);
    for (size_t d = 0; d < info.rank(); ++d) {
        if (info.open_ended && d == info.growing_axis && padded[d] != info.shape[d]) {
            fail("an `auto` axis cannot be padded; name only the other axes, as in {}=512",
                 info.axes.back().name);
        }
        if (padded[d] < info.shape[d]) {
            fail("{} is {} long, more than {}; use --select to crop", info.axes[d].name,
                 info.shape[d], padded[d]);
        }
    }
    info.shape = make_array_info(padded, info.type).shape;
    if (const auto axis = axis_with_role(info.axes, 'c')) {
        keep_channels(info, {0, 1, padded[*axis]});
    }
}

AxisOrder parse_order(std::string_view text, const std::vector<Axis>& axes) {
    AxisOrder order;
    for (const std::string& name : parse_names(text, axes)) {
        order.push_back(axis_named(axes, name));
    }
    if (!is_axis_order(order, axes.size())) {
        fail("'{}' does not list each of the axes {} once", text, join(axis_names(axes)));
    }
    return order;
}

ElementType parse_cast(std::string_view text, const ElementType& from) {
    const StoredType to = parse_type(text);
    if (to.big_endian) {
        fail("outputs are little-endian; write {}", type_name(to.type));
    }
    if (to.type != from && !(is_numeric(from) && is_numeric(to.type))) {
        fail("{} cannot be converted to {}", type_name(from), type_name(to.type));
    }
    return to.type;
}

ElementType present_type(const ElementType& type) {
    if (!is_union(type) || type.members.end()[-2].bytes() > 0 || type.members.back().bytes() == 0 ||
        type.members.back().count > 0) {
        fail("it needs a union of singletons and one plain type, such as missing|int32; the source "
             "is {}",
             type_name(type));
    }
    return part_type(type.members.back());
}

ElementType marked_type(const ElementType& type) {
    if (is_union(type)) {
        fail("the source is a union already ({}); --mask marks more of it as missing",
             type_name(type));
    }
    return union_of({missing_member(), members_of(type)[0]});
}

void set_scales(ArrayInfo& info, std::string_view text) {
    const std::vector<std::string> items = items_by_axis(text, info.axes);
    for (size_t d = 0; d < items.size(); ++d) {
        const std::string& item = items[d];
        if (item.empty()) {
            continue;
        }
        double scale = 0;
        const char* unit = std::from_chars(item.data(), item.data() + item.size(), scale).ptr;
        if (!std::isfinite(scale) || scale <= 0 ||
            trimmed(unit).find_first_of("0123456789.:;") != std::string_view::npos) {
            fail("'{}' is not a positive size such as 2um, 0.5s or 1.5", item);
        }
        calibrate(info.axes[d], scale, unit);
    }
}

void name_channels(ArrayInfo& info, std::string_view text) {
    const int64_t count = channel_count(info);
    info.channels = split(text, ',');
    if (std::ssize(info.channels) != count) {
        fail("{} names for {} channel(s) in axes {}; --axes says which axis is c",
             info.channels.size(), count, join(axis_names(info.axes), ","));
    }
}

} // namespace

Recipe make_recipe(const RecipeOptions& options, ArrayInfo info) {
    const auto apply = [](std::string_view flag, const std::string& text, const auto& step) {
        if (!text.empty()) {
            concerning(flag, [&] { step(text); });
        }
    };
    Recipe recipe{.force = options.force, .order = c_order(info.rank())};
    apply("--axes", options.axes, [&](const auto& text) { rename_axes(info, text); });
    recipe.select = concerning("--select", [&] { return parse_selection(options.select, info); });
    crop(info, recipe.select);
    apply("--pad-to", options.pad_to, [&](const auto& text) { pad(info, text); });
    recipe.padded = info.shape;
    apply("--order", options.order, [&](const auto& text) {
        recipe.order = parse_order(text, info.axes);
        info = permuted(info, recipe.order);
        for (Axis& axis : info.axes) {
            axis.guessed = false;
        }
    });
    apply("--fill-missing", options.fill_missing, [&](const auto& text) {
        info.type = present_type(info.type);
        recipe.fill_missing = parse_value(text, info.type);
    });
    apply("--astype", options.astype,
          [&](const auto& text) { info.type = parse_cast(text, info.type); });
    recipe.type = info.type;
    recipe.fill = zero_value(info.type);
    // Padding that equals the sentinel becomes missing with the rest.
    const bool fills_missing = !options.missing.empty() && lower_case(options.fill) == "missing";
    apply("--fill", fills_missing ? options.missing : options.fill,
          [&](const auto& text) { recipe.fill = parse_value(text, info.type); });
    apply("--missing", options.missing, [&](const auto& text) {
        info.type = marked_type(info.type);
        recipe.missing = parse_value(text, recipe.type);
    });
    apply("--scale", options.scale, [&](const auto& text) { set_scales(info, text); });
    apply("--channels", options.channels, [&](const auto& text) { name_channels(info, text); });
    recipe.result = std::move(info);
    return recipe;
}

} // namespace dicer
