#include "formats/mrc/deltavision.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::mrc {
namespace {

enum DeltaVisionField : size_t {
    dv_id = 96,
    dv_image_kind = 160,
    dv_times = 180,
    dv_sequence = 182,
    dv_wave_count = 196,
    dv_waves = 198,
    dv_origin = 208, // z, x, y, where MRC has its mark
};

constexpr int64_t most_named_waves = 5;

Axis in_micrometers(const HeaderFields& fields, const Axis& read, char role) {
    Axis axis{.name = std::string(1, role)};
    calibrate(axis, read.scale.value_or(0), "um");
    const double origin = fields.number<float>(dv_origin + 4 * std::string_view("zxy").find(role));
    axis.translation = axis.scale && std::isnormal(origin) ? origin : 0;
    return axis;
}

} // namespace

// The kinds 1 to 5 are tilt series and the like, which read as MRC.
bool is_deltavision(const HeaderFields& fields) {
    constexpr int16_t id = -16224;
    const auto kind = fields.number<int16_t>(dv_image_kind);
    return fields.number<int16_t>(dv_id) == id && fields.text(dv_origin, 3) != "MAP" &&
           (kind < 1 || kind > 5);
}

std::optional<ElementType> deltavision_type(int32_t mode) {
    switch (mode) {
    case 0:
        return ElementType{Kind::unsigned_integer, 1};
    case 5:
        return ElementType{Kind::signed_integer, 2};
    case 7:
        return ElementType{Kind::signed_integer, 4};
    default:
        return std::nullopt;
    }
}

ArrayInfo deltavision_array(const HeaderFields& fields, const ArrayInfo& sections) {
    constexpr std::array<std::string_view, 3> orders{"ctz", "tzc", "tcz"}; // outermost first
    const int64_t times = std::max<int64_t>(1, fields.number<int16_t>(dv_times));
    const int64_t waves = std::max<int64_t>(1, fields.number<int16_t>(dv_wave_count));
    const auto sequence = fields.number<uint16_t>(dv_sequence);
    if (sequence >= orders.size() || sections.shape[0] % (times * waves) != 0) {
        damaged("its DeltaVision header cannot put {} sections into {} time(s) and {} "
                "wavelength(s) in the sequence {}",
                sections.shape[0], times, waves, sequence);
    }
    Shape shape;
    std::vector<Axis> axes;
    for (const char role : orders.at(sequence)) {
        if (role == 'z') {
            shape.push_back(sections.shape[0] / (times * waves));
            axes.push_back(in_micrometers(fields, sections.axes[0], role));
        } else if (const int64_t extent = role == 't' ? times : waves; extent > 1) {
            shape.push_back(extent);
            axes.push_back({.name = std::string(1, role)});
        }
    }
    shape.insert(shape.end(), {sections.shape[1], sections.shape[2]});
    axes.push_back(in_micrometers(fields, sections.axes[1], 'y'));
    axes.push_back(in_micrometers(fields, sections.axes[2], 'x'));
    ArrayInfo info = make_array_info(shape, sections.type);
    info.axes = axes;
    std::vector<std::string> names;
    for (int64_t n = 0; n < std::min(waves, most_named_waves); ++n) {
        const auto nanometers = fields.number<int16_t>(dv_waves + 2 * n);
        names.push_back(nanometers > 0 ? std::to_string(nanometers) : "");
    }
    set_channels(info, names);
    return info;
}

} // namespace dicer::mrc
