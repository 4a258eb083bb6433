#include "core/array/axis_syntax.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer {
namespace {

AxisKeys parse_keys(std::string_view text) {
    AxisKeys keys{.text = std::string(text), .items = split_list(text)};
    if (text.find('=') == std::string_view::npos) {
        if (std::ranges::count(keys.items, "") > 0) {
            fail("'{}' does not give one value for each axis; give all, or name them as in x=64",
                 text);
        }
        return keys;
    }
    for (std::string& item : keys.items) {
        const std::vector<std::string> pair = split(item, '=');
        if (pair.size() != 2 || pair[1].empty()) {
            fail("'{}' is not of the form AXIS=VALUE", item);
        }
        keys.names.push_back(pair[0]);
        item = pair[1];
    }
    return keys;
}

template <class Item>
PerAxis<Item> parse_per_axis(std::string_view text, Item (*parse_item)(const std::string&)) {
    PerAxis<Item> list{parse_keys(text)};
    std::ranges::transform(list.keys.items, std::back_inserter(list.items), parse_item);
    return list;
}

int64_t parse_extent(const std::string& text) { return parse_count(text, 1); }

Slice parse_slice(const std::string& text) {
    const std::vector<std::string> parts = split(text, ':');
    if (parts.size() > 3) {
        fail("'{}' is not a range; write INDEX, START:STOP or START:STOP:STEP", text);
    }
    const auto part = [&](size_t i, int64_t least) {
        return i < parts.size() && !parts[i].empty() ? std::optional(parse_count(parts[i], least))
                                                     : std::nullopt;
    };
    const int64_t start = part(0, 0).value_or(0);
    return {.start = start,
            .stop = parts.size() == 1 ? start + 1 : part(1, 0),
            .step = part(2, 1).value_or(1)};
}

std::optional<Spacing> to_quantity(std::string_view text) {
    double size = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, size);
    const std::string unit(rest, end);
    if (error != std::errc{} || !std::isfinite(size) ||
        unit.find_first_of("0123456789.:;") != std::string::npos) {
        return std::nullopt;
    }
    return Spacing{size, unit};
}

Spacing parse_spacing(const std::string& text) {
    const auto spacing = to_quantity(text);
    if (!spacing || spacing->size <= 0) {
        fail("'{}' is not a positive size such as 2um, 0.5s or 1.5", text);
    }
    return *spacing;
}

Spacing parse_position(const std::string& text) {
    const auto position = to_quantity(text.substr(text.starts_with('+') ? 1 : 0));
    if (!position) {
        fail("'{}' is not a position such as 1200um, -0.3mm or 15", text);
    }
    return *position;
}

Range resolve_slice(const Slice& slice, const std::string& text, const Axis& axis, int64_t extent) {
    const int64_t stop = slice.stop.value_or(extent);
    if (slice.start >= extent || stop > extent) {
        fail("{}={} is outside the array, where {} runs over 0:{}", axis.name, text, axis.name,
             extent);
    }
    if (stop <= slice.start) {
        fail("{}={} selects nothing; ranges are half-open", axis.name, text);
    }
    const int64_t count = ceil_div(stop - slice.start, slice.step);
    return {.start = slice.start, .step = count == 1 ? 1 : slice.step, .count = count};
}

} // namespace

std::vector<std::string> split_list(std::string_view text) {
    text = trimmed(text);
    if (text.size() > 2 && ((text.front() == '(' && text.back() == ')') ||
                            (text.front() == '[' && text.back() == ']'))) {
        text = text.substr(1, text.size() - 2);
    }
    if (text.ends_with(',')) {
        text.remove_suffix(1);
    }
    const bool crossed = text.find_first_of(",=") == std::string_view::npos;
    return crossed ? split(lower_case(text), 'x') : split(text, ',');
}

std::vector<Range> whole_ranges(const Shape& shape) {
    std::vector<Range> ranges;
    for (const int64_t extent : shape) {
        ranges.push_back({.count = extent});
    }
    return ranges;
}

AxisNames parse_names(std::string_view text) {
    AxisNames given{.text = std::string(text)};
    if (text.find(',') != std::string_view::npos) {
        given.names = split(text, ',');
        return given;
    }
    for (const char letter : lower_case(text)) {
        given.names.emplace_back(1, letter);
    }
    return given;
}

std::vector<std::string> resolve_names(const AxisNames& given, const std::vector<Axis>& axes) {
    const bool is_one_name =
        given.text.find(',') == std::string::npos &&
        (axes.size() == 1 || std::ranges::find(axes, given.text, &Axis::name) != axes.end());
    return is_one_name ? std::vector{std::string(trimmed(given.text))} : given.names;
}

std::vector<std::optional<size_t>> resolve_keys(const AxisKeys& keys,
                                                const std::vector<Axis>& axes) {
    if (keys.names.empty() && !keys.items.empty() && keys.items.size() != axes.size()) {
        fail("'{}' does not give one value for each of the {} axes ({}); give all, or name "
             "them as in {}={}",
             keys.text, axes.size(), join(axis_names(axes)), axes.back().name, keys.items.front());
    }
    std::vector<std::optional<size_t>> positions(axes.size());
    for (size_t n = 0; n < keys.items.size(); ++n) {
        auto& position = positions[keys.names.empty() ? n : axis_named(axes, keys.names[n])];
        if (position) {
            fail("axis {} is given twice", keys.names[n]);
        }
        position = n;
    }
    return positions;
}

Extents parse_extents(std::string_view text) { return parse_per_axis(text, parse_extent); }

Extents extents_of(const Shape& shape) {
    Extents extents{.keys = {.text = to_text(shape)}, .items = shape};
    for (const int64_t extent : shape) {
        extents.keys.items.push_back(std::to_string(extent));
    }
    return extents;
}

Shape resolve_extents(const Extents& extents, const std::vector<Axis>& axes, Shape defaults) {
    const auto positions = resolve_keys(extents.keys, axes);
    for (size_t d = 0; d < axes.size(); ++d) {
        if (positions[d]) {
            defaults[d] = extents.items[*positions[d]];
        }
    }
    return defaults;
}

bool extents_fit(const Extents& extents, const std::vector<Axis>& axes) {
    const auto is_an_axis = [&](const std::string& name) {
        return std::ranges::any_of(
            axes, [&](const Axis& axis) { return lower_case(axis.name) == lower_case(name); });
    };
    return extents.keys.names.empty() ? extents.items.size() == axes.size()
                                      : std::ranges::all_of(extents.keys.names, is_an_axis);
}

Selection parse_selection(std::string_view text) { return parse_per_axis(text, parse_slice); }

std::vector<Range> resolve_selection(const Selection& selection, const ArrayInfo& info) {
    const auto positions = resolve_keys(selection.keys, info.axes);
    std::vector<Range> ranges = whole_ranges(info.shape);
    for (size_t d = 0; d < info.rank(); ++d) {
        if (const auto n = positions[d]) {
            ranges[d] = resolve_slice(selection.items[*n], selection.keys.items[*n], info.axes[d],
                                      info.shape[d]);
        }
    }
    return ranges;
}

Spacings parse_spacings(std::string_view text) { return parse_per_axis(text, parse_spacing); }

Spacings parse_positions(std::string_view text) { return parse_per_axis(text, parse_position); }

} // namespace dicer
