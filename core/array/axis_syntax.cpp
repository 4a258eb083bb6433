#include "core/array/axis_syntax.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer {
namespace {

Range parse_range(const std::string& text, const Axis& axis, int64_t extent) {
    const std::vector<std::string> parts = split(text, ':');
    if (parts.size() > 3) {
        fail("'{}' is not a range; write INDEX, START:STOP or START:STOP:STEP", text);
    }
    const auto part = [&](size_t i, int64_t least, int64_t otherwise) {
        return i < parts.size() && !parts[i].empty() ? parse_count(parts[i], least) : otherwise;
    };
    const int64_t start = part(0, 0, 0);
    const int64_t stop = parts.size() == 1 ? start + 1 : part(1, 0, extent);
    const int64_t step = part(2, 1, 1);
    if (start >= extent || stop > extent) {
        fail("{}={} is outside the array, where {} runs over 0:{}", axis.name, text, axis.name,
             extent);
    }
    if (stop <= start) {
        fail("{}={} selects nothing; ranges are half-open", axis.name, text);
    }
    const int64_t count = ceil_div(stop - start, step);
    return {start, count == 1 ? 1 : step, count};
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

std::vector<std::string> parse_names(std::string_view text, const std::vector<Axis>& axes) {
    if (text.find(',') != std::string_view::npos || axes.size() == 1 ||
        std::ranges::find(axes, text, &Axis::name) != axes.end()) {
        return split(text, ',');
    }
    std::vector<std::string> letters;
    for (const char letter : lower_case(text)) {
        letters.emplace_back(1, letter);
    }
    return letters;
}

std::vector<std::string> items_by_axis(std::string_view text, const std::vector<Axis>& axes) {
    std::vector<std::string> items = split_list(text);
    if (text.find('=') == std::string_view::npos) {
        if (items.size() != axes.size() || std::ranges::count(items, "") > 0) {
            fail("'{}' does not give one value for each of the {} axes ({}); give all, or name "
                 "them as in {}={}",
                 text, axes.size(), join(axis_names(axes)), axes.back().name, items.front());
        }
        return items;
    }
    std::vector<std::string> by_axis(axes.size());
    for (const std::string& item : items) {
        const std::vector<std::string> pair = split(item, '=');
        if (pair.size() != 2 || pair[1].empty()) {
            fail("'{}' is not of the form AXIS=VALUE", item);
        }
        std::string& slot = by_axis[axis_named(axes, pair[0])];
        if (!slot.empty()) {
            fail("axis {} is given twice", pair[0]);
        }
        slot = pair[1];
    }
    return by_axis;
}

Shape parse_extents(std::string_view text, const std::vector<Axis>& axes, Shape defaults) {
    const std::vector<std::string> items = items_by_axis(text, axes);
    for (size_t d = 0; d < items.size(); ++d) {
        if (!items[d].empty()) {
            defaults[d] = parse_count(items[d], 1);
        }
    }
    return defaults;
}

std::vector<Range> parse_selection(std::string_view text, const ArrayInfo& info) {
    const auto items =
        text.empty() ? std::vector<std::string>(info.rank()) : items_by_axis(text, info.axes);
    std::vector<Range> ranges;
    for (size_t d = 0; d < items.size(); ++d) {
        ranges.push_back(items[d].empty() ? Range{0, 1, info.shape[d]}
                                          : parse_range(items[d], info.axes[d], info.shape[d]));
    }
    return ranges;
}

} // namespace dicer
