// Olympus FluoView and Andor iQ: a header lists up to ten axes, the fastest first.
#include "core/array/text.h"
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/planned_planes.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dicer::tiff {
namespace {

constexpr uint16_t fluoview_tag = 34361;
constexpr size_t fluoview_axes_start = 284;
constexpr size_t fluoview_axis_bytes = 100;
constexpr size_t fluoview_axes_end = fluoview_axes_start + 10 * fluoview_axis_bytes;

// A name, an extent, an origin, a step and a unit.
PlannedAxis fluoview_axis(const HeaderFields& fields, size_t at) {
    static const std::map<std::string, std::string> usual_names{
        {"ch", "c"}, {"wavelength", "c"}, {"time", "t"}, {"xy", "p"}};
    const std::string name = lower_case(fields.text(at, 16));
    Axis axis{.name = usual_names.contains(name) ? usual_names.at(name) : valid_utf8(name)};
    axis.is_loose = axis.name == "p";
    if (const std::string unit = fields.text(at + 36, 64);
        !unit.empty() && axis.name != "c" && !axis.is_loose) {
        calibrate_computed(axis, std::abs(fields.number<double>(at + 28)), unit);
    }
    return {.axis = axis, .extent = std::max(1, fields.number<int32_t>(at + 16))};
}

bool arrange_fluoview(TiffStack& stack, const PageTags& first,
                      const std::vector<TiffPage>& /*pages*/) {
    const std::string header = first.bytes_at({first.offset_of(fluoview_tag), fluoview_axes_end});
    Plan plan;
    for (size_t at = fluoview_axes_start; at < header.size(); at += fluoview_axis_bytes) {
        plan.insert(plan.begin(), fluoview_axis({header, first.header().big_endian}, at));
    }
    const PixelFormat& format = stack.pages[0].format;
    if (plan.empty() || plan.back().extent != format.width ||
        plan[plan.size() - 2].extent != format.height) {
        return ignore_header(stack, "its FluoView header");
    }
    const Plan outer(plan.begin(), plan.end() - 2);
    if (concerning(first.file().name(), [&] { return planned_count(outer); }) <
        std::ssize(stack.pages)) {
        return ignore_header(stack, "its FluoView header");
    }
    stack.x = plan.back().axis;
    stack.y = plan[plan.size() - 2].axis;
    place_in_order(stack, outer);
    return true;
}

bool is_fluoview(const PageTags& first) { return first.has(fluoview_tag); }

} // namespace

Dialect fluoview_dialect() {
    return {.name = "fluoview", .recognises = is_fluoview, .arrange = arrange_fluoview};
}

} // namespace dicer::tiff
