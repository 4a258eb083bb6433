#include "formats/tiff/dialects/indexed_planes.h"

#include "core/array/layout.h"
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dicer::tiff {
namespace {

// Of the first key that has one. Version 1 writes some numbers as text.
double setting_number(const Json& settings, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        const Json& value = member(settings, key);
        if (value.is_number()) {
            return value.get<double>();
        }
        if (value.is_string()) {
            return to_number<double>(value.get<std::string>()).value_or(0);
        }
    }
    return 0;
}

// Of the plane that has this index along one axis, and 0 along the others.
Json plane_settings(const TiffStack& stack, size_t axis, int64_t index) {
    return page_settings(
        stack, stack.pages[index == 0 ? 0 : index * packed_strides(stack.shape, 1)[axis]]);
}

double mean_step(const TiffStack& stack, size_t axis, std::initializer_list<const char*> keys) {
    const int64_t last = stack.shape[axis] - 1;
    const Json first_plane = plane_settings(stack, axis, 0);
    const Json last_plane = plane_settings(stack, axis, last);
    if (last == 0 || first_plane.is_null() || last_plane.is_null()) {
        return 0;
    }
    return (setting_number(last_plane, keys) - setting_number(first_plane, keys)) /
           static_cast<double>(last);
}

void read_indexed_steps(TiffStack& stack, const Json& summary) {
    double pixel = setting_number(plane_settings(stack, 0, 0), {"PixelSizeUm", "PixelSize_um"});
    pixel = pixel > 0 ? pixel : setting_number(summary, {"PixelSize_um"});
    // The resolution tags say 1 um where the size is not known.
    stack.y = {.name = "y"};
    stack.x = {.name = "x"};
    calibrate(stack.y, pixel, "um");
    calibrate(stack.x, pixel, "um");
    if (const auto z = axis_with_role(stack.axes, 'z')) {
        double step = setting_number(summary, {"z-step_um"});
        step = step != 0 ? step : mean_step(stack, *z, {"ZPosition_um_Intended", "ZPositionUm"});
        calibrate_computed(stack.axes[*z], std::abs(step), "um");
    }
    if (const auto t = axis_with_role(stack.axes, 't')) {
        double step = setting_number(summary, {"Interval_ms", "WaitInterval"});
        step = step > 0 ? step : mean_step(stack, *t, {"ElapsedTime-ms"});
        calibrate_computed(stack.axes[*t], step / 1e3, "s");
    }
}

void read_indexed_channels(TiffStack& stack, const Json& summary) {
    constexpr int64_t most_channels = 1024;
    const auto c = axis_with_role(stack.axes, 'c');
    const int64_t count = c ? stack.shape[*c] : 1;
    const auto listed = [&](const char* key, int64_t n) {
        const Json& list = member(summary, key);
        return list.is_array() && std::ssize(list) == count ? list.at(n) : Json();
    };
    const bool is_named = !stack.channels.empty();
    for (int64_t n = 0; n < std::min(count, most_channels); ++n) {
        const Json argb = listed("ChColors", n);
        stack.colours.push_back(
            argb.is_number_integer() ? fmt::format("{:06X}", argb.get<int64_t>() & 0xffffff) : "");
        if (!is_named) {
            Json name = listed("ChNames", n);
            name = name.is_string() ? name
                                    : member(plane_settings(stack, c.value_or(0), n), "Channel");
            stack.channels.push_back(name.is_string() ? name.get<std::string>() : "");
        }
    }
}

} // namespace

ByteRange summary_range(const PageTags& first, int64_t at) {
    const ByteRange text{at + 8, first.number_at<uint32_t>(at + 4)};
    return first.number_at<uint32_t>(at) == summary_mark && holds_text(first, text) ? text
                                                                                    : ByteRange{};
}

Json settings_json(const std::string& text) {
    try {
        const Json json = reading_json("", [&] { return parse_json(text); });
        return json.is_object() ? json : Json();
    } catch (const Error&) {
        return {};
    }
}

Json page_settings(const TiffStack& stack, const TiffPage& page) {
    constexpr uint16_t settings_code = 51123;
    if (page.is_absent) {
        return {};
    }
    return settings_json(
        PageTags(stack.files[page.file], page.directory).text(settings_code, max_metadata_bytes));
}

void stack_indexed_planes(TiffStack& stack, const Plan& plan,
                          const std::vector<IndexedPlane>& planes, const Json& summary) {
    concerning(stack.files[0].string(), [&] { return planned_count(plan); });
    Shape changes(plan.size());
    for (size_t n = 1; n < planes.size(); ++n) {
        for (size_t d = 0; d < plan.size(); ++d) {
            changes[d] += planes[n].index[d] != planes[n - 1].index[d] ? 1 : 0;
        }
    }
    AxisOrder order = c_order(plan.size());
    std::ranges::stable_sort(order, {}, [&](size_t d) { return changes[d]; });
    std::map<int64_t, TiffPage> numbered;
    for (const IndexedPlane& plane : planes) {
        int64_t number = 0;
        for (const size_t d : order) {
            number = number * plan[d].extent + plane.index[d];
        }
        numbered[number] = plane.page;
    }
    if (numbered.size() < planes.size()) {
        stack.notices.push_back(fmt::format("{}: ignoring {} plane(s) that later ones replace",
                                            stack.files[0].string(),
                                            planes.size() - numbered.size()));
    }
    place_run(stack, permuted(plan, order), numbered);
    stack.has_positions = true;
    read_indexed_steps(stack, summary);
    read_indexed_channels(stack, summary);
}

} // namespace dicer::tiff
