#include "core/array/array_info.h"

#include "core/array/text.h"
#include "core/array/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace dicer {

ArrayInfo make_array_info(Shape shape, const ElementType& type) {
    const size_t rank = shape.size();
    if (rank < 1 || rank > max_rank) {
        fail("the array has {} axes; dicer takes 1 to {}", rank, max_rank);
    }
    // An extent of 0 must not hide others that overflow.
    int64_t bytes = type.bytes;
    for (const int64_t extent : shape) {
        bytes = checked_product(bytes, extent == 0 ? 1 : extent);
    }
    ArrayInfo info{.shape = std::move(shape), .type = type};
    constexpr std::string_view usual = "tczyx";
    for (size_t d = 0; d < rank; ++d) {
        info.axes.push_back({.name = rank <= usual.size()
                                         ? std::string(1, usual[usual.size() - rank + d])
                                         : fmt::format("d{}", d),
                             .guessed = true});
    }
    return info;
}

char axis_role(const Axis& axis) {
    if (axis.role != 0) {
        return axis.role;
    }
    const std::string name = lower_case(axis.name);
    if (name == "time" || name == "channel" || name == "channels" ||
        (name.size() == 1 && name.find_first_of("tczyx") == 0)) {
        return name[0];
    }
    return 0;
}

std::optional<size_t> axis_with_role(const std::vector<Axis>& axes, char role) {
    const auto found = std::ranges::find(axes, role, axis_role);
    return found == axes.end() ? std::nullopt : std::optional<size_t>(found - axes.begin());
}

size_t axis_named(const std::vector<Axis>& axes, std::string_view name) {
    auto found = std::ranges::find(axes, name, &Axis::name);
    if (found == axes.end()) {
        found = std::ranges::find(axes, lower_case(name),
                                  [](const Axis& axis) { return lower_case(axis.name); });
    }
    if (found == axes.end() && name.size() == 1) { // as y is for an axis lat
        found = std::ranges::find(axes, lower_case(name)[0], axis_role);
    }
    if (found == axes.end()) {
        fail("there is no axis '{}'; the axes are {}", name, join(axis_names(axes)));
    }
    return static_cast<size_t>(found - axes.begin());
}

bool name_axes(std::vector<Axis>& axes, const std::vector<std::string>& names) {
    const std::set<std::string> distinct(names.begin(), names.end());
    if (names.size() != axes.size() || distinct.size() != axes.size() || distinct.contains("")) {
        return false;
    }
    for (size_t d = 0; d < axes.size(); ++d) {
        if (axes[d].name != names[d]) {
            axes[d].role = 0;
        }
        axes[d].name = names[d];
        axes[d].guessed = false;
    }
    return true;
}

std::vector<std::string> axis_names(const std::vector<Axis>& axes) {
    std::vector<std::string> names(axes.size());
    std::ranges::transform(axes, names.begin(), &Axis::name);
    return names;
}

void calibrate(Axis& axis, double scale, std::string_view unit) {
    if (std::isfinite(scale) && scale > 0) {
        axis.scale = scale;
        axis.unit = standard_unit(unit);
    }
}

void calibrate_signed(Axis& axis, double scale, std::string_view unit) {
    calibrate(axis, std::abs(scale), unit);
    if (axis.scale == -scale) {
        axis.scale = scale;
    }
}

void calibrate_from_float(Axis& axis, double scale, std::string_view unit) {
    calibrate(axis, rounded_to_digits(scale, 7), unit);
}

int64_t channel_count(const ArrayInfo& info) {
    const auto axis = axis_with_role(info.axes, 'c');
    return axis ? info.shape[*axis] : 1;
}

void set_channels(ArrayInfo& info, const std::vector<std::string>& names) {
    if (std::ssize(names) == channel_count(info) && !join(names, "").empty()) {
        info.channels = names;
    }
}

ArrayInfo permuted(const ArrayInfo& info, const AxisOrder& order) {
    ArrayInfo result = info;
    result.shape = permuted(info.shape, order);
    result.axes = permuted(info.axes, order);
    if (info.growing_axis) {
        result.growing_axis = inverse(order)[*info.growing_axis];
    }
    return result;
}

void name_remaining(std::vector<Axis>& axes) {
    std::string free = "tcz";
    std::erase_if(free, [&](char role) { return axis_with_role(axes, role).has_value(); });
    const auto unnamed = static_cast<size_t>(std::ranges::count(axes, "", &Axis::name));
    size_t next = free.size() - unnamed;
    for (size_t d = 0; d < axes.size(); ++d) {
        if (axes[d].name.empty()) {
            axes[d].name = unnamed <= free.size() ? free.substr(next++, 1) : fmt::format("d{}", d);
            axes[d].guessed = true;
        }
    }
}

void set_colours(ArrayInfo& info, std::vector<std::string> colours) {
    for (std::string& colour : colours) {
        colour.erase(0, colour.starts_with('#') ? 1 : 0);
        std::ranges::transform(colour, colour.begin(),
                               [](unsigned char c) { return std::toupper(c); });
        if (colour.size() != 6 ||
            colour.find_first_not_of("0123456789ABCDEF") != std::string::npos) {
            colour.clear();
        }
    }
    if (std::ssize(colours) == channel_count(info) && !join(colours, "").empty()) {
        info.colours = std::move(colours);
    }
}

void pick_channels(ArrayInfo& info, const Shape& indices) {
    for (std::vector<std::string>* all : {&info.channels, &info.colours}) {
        std::vector<std::string> picked;
        for (size_t n = 0; n < indices.size() && !all->empty(); ++n) {
            picked.push_back(indices[n] < std::ssize(*all) ? (*all)[indices[n]] : "");
        }
        *all = picked;
    }
}

std::string channel_colour(const ArrayInfo& info, size_t channel) {
    constexpr std::array colours{"00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"};
    constexpr std::array red_green_blue{"FF0000", "00FF00", "0000FF"};
    if (!info.colours.empty() && !info.colours.at(channel).empty()) {
        return info.colours[channel];
    }
    const int64_t count = channel_count(info);
    return count == 1   ? "FFFFFF"
           : count == 3 ? red_green_blue.at(channel)
                        : colours.at(channel % colours.size());
}

} // namespace dicer
