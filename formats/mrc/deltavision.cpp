#include "formats/mrc/deltavision.h"

#include "core/dataset/early_stop.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace dicer::mrc {
namespace {

enum DeltaVisionField : size_t {
    dv_sections = 8,
    dv_pixel_size = 40, // x, y, z
    dv_extended_bytes = 92,
    dv_id = 96,
    dv_section_integers = 128,
    dv_section_floats = 130,
    dv_image_kind = 160,
    dv_times = 180,
    dv_sequence = 182,
    dv_wave_count = 196,
    dv_waves = 198,
    dv_origin = 208, // z, x, y, where MRC has its mark
    // The newer kind of header has these in place of its last six titles.
    dv_more_waves = 676,
    dv_many_times = 852,
    dv_panels = 880,
    dv_extended_header = 1024,
};

// The floats that the extended header has for each section.
enum SectionFloat : size_t { section_seconds = 1, section_x, section_y, section_z };

constexpr int64_t waves_in_old_header = 5;
constexpr int64_t waves_in_new_header = 12;

// The loops of each sequence, the outermost first; p runs over the panels of a mosaic.
constexpr std::array<std::string_view, 15> loop_orders{"pctz", "ptzc", "ptcz", "tcpz", "tpcz",
                                                       "tpzc", "ztpc", "ztcp", "zctp", "tczp",
                                                       "tzcp", "tzpc", "zptc", "zpct", "zcpt"};

// Other programs overwrite the fields of such a header and keep its kind.
bool has_new_header(const HeaderFields& fields, int64_t sections) {
    constexpr int16_t new_kind = 100;
    const int64_t panels = fields.number<int32_t>(dv_panels);
    return fields.number<int16_t>(dv_image_kind) == new_kind && panels >= 0 && panels <= sections;
}

struct Loops {
    std::string_view order;
    int64_t panels = 1;
    int64_t times = 1;
    int64_t waves = 1;
    int64_t slices = 1;
    std::string fault; // if the header's loops do not fit its sections, which are then one line

    int64_t extent(char name) const {
        return std::array{panels, times, waves, slices}.at(std::string_view("ptcz").find(name));
    }
    // In sections.
    int64_t stride(char name) const {
        int64_t product = 1;
        for (const char inner : order.substr(order.find(name) + 1)) {
            product *= extent(inner);
        }
        return product;
    }
};

Loops read_loops(const HeaderFields& fields, int64_t sections) {
    Loops loops{.times = fields.number<uint16_t>(dv_times),
                .waves = std::max<int64_t>(1, fields.number<int16_t>(dv_wave_count))};
    if (has_new_header(fields, sections)) {
        loops.panels = std::max<int64_t>(1, fields.number<int32_t>(dv_panels));
        if (loops.times == 0 || loops.times == UINT16_MAX) {
            loops.times = std::max<int64_t>(loops.times, fields.number<int32_t>(dv_many_times));
        }
    }
    loops.times = std::max<int64_t>(1, loops.times);
    const auto sequence = fields.number<uint16_t>(dv_sequence);
    const int64_t stacks = element_count({loops.panels, loops.times, loops.waves});
    if (sequence >= loop_orders.size() || sections % stacks != 0) {
        return {.order = loop_orders[0],
                .slices = sections,
                .fault = fmt::format(
                    "the run stopped early or its header is damaged: {} planes do not fill {} "
                    "panel(s), {} time(s) and {} wavelength(s) in DeltaVision's sequence {}",
                    sections, loops.panels, loops.times, loops.waves, sequence)};
    }
    loops.order = loop_orders.at(sequence);
    loops.slices = sections / stacks;
    return loops;
}

// Empty if the extended header does not go that far.
std::optional<double> section_value(const HeaderFields& fields, int64_t section,
                                    SectionFloat which) {
    const int64_t integers = fields.number<uint16_t>(dv_section_integers);
    const int64_t floats = fields.number<uint16_t>(dv_section_floats);
    const int64_t at = 4 * (section * (integers + floats) + integers + static_cast<int64_t>(which));
    const int64_t size = std::min<int64_t>(fields.number<int32_t>(dv_extended_bytes),
                                           std::ssize(fields.bytes) - int64_t{dv_extended_header});
    if (floats <= static_cast<int64_t>(which) || at + 4 > size) {
        return std::nullopt;
    }
    const double value = fields.number<float>(dv_extended_header + at);
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// At each time, for as many as are known.
std::vector<double> values_in_time(const HeaderFields& fields, const Loops& loops,
                                   SectionFloat which) {
    std::vector<double> values;
    for (int64_t t = 0; t < loops.times && loops.slices > 0; ++t) {
        const auto value = section_value(fields, t * loops.stride('t'), which);
        if (!value) {
            break;
        }
        values.push_back(*value);
    }
    return values;
}

// Older files count the visits to several places as times.
bool stage_moves_in_time(const HeaderFields& fields, const Loops& loops) {
    constexpr double most_drift = 1; // micrometers
    return std::ranges::any_of(std::array{section_x, section_y}, [&](SectionFloat which) {
        const std::vector<double> places = values_in_time(fields, loops, which);
        return !places.empty() && std::ranges::max(places) - std::ranges::min(places) > most_drift;
    });
}

// Whether an interval between the times is far from their mean, as after a pause.
bool is_uneven(const std::vector<double>& stamps, double mean) {
    constexpr double most_unevenness = 0.25;
    return std::ranges::adjacent_find(stamps, [&](double earlier, double later) {
               return std::abs(later - earlier - mean) > most_unevenness * mean;
           }) != stamps.end();
}

Axis time_axis(const HeaderFields& fields, const Loops& loops, std::vector<std::string>& notices) {
    Axis axis{.name = "t"};
    const std::vector<double> stamps = values_in_time(fields, loops, section_seconds);
    if (stamps.size() > 1 && std::ranges::is_sorted(stamps)) {
        const double mean = (stamps.back() - stamps[0]) / static_cast<double>(stamps.size() - 1);
        calibrate_from_float(axis, mean, "s");
        if (is_uneven(stamps, mean)) {
            notices.emplace_back(
                "this DeltaVision file's times are not evenly spaced; the time step is their mean");
        }
    }
    return axis;
}

// It starts at the header's origin or, if that is not set, where the stage was.
Axis space_axis(const HeaderFields& fields, const Axis& read, char role) {
    const size_t number = std::string_view("xyz").find(role);
    const auto origin = [&](char along) -> double {
        return fields.number<float>(dv_origin + 4 * std::string_view("zxy").find(along));
    };
    Axis axis{.name = std::string(1, role)};
    calibrate_from_float(
        axis, read.scale.value_or(fields.number<float>(dv_pixel_size + 4 * number)), "um");
    double start = origin(role);
    if (origin('x') == 0 && origin('y') == 0 && origin('z') == 0) {
        start = section_value(fields, 0, std::array{section_x, section_y, section_z}.at(number))
                    .value_or(0);
    }
    axis.translation = axis.scale && std::isnormal(start) ? start : 0;
    return axis;
}

std::vector<std::string> wavelengths(const HeaderFields& fields, int64_t count, bool is_new) {
    std::vector<std::string> names(count);
    for (int64_t n = 0; n < std::min(count, is_new ? waves_in_new_header : waves_in_old_header);
         ++n) {
        const auto nanometers = fields.number<int16_t>(
            n < waves_in_old_header ? dv_waves + 2 * n
                                    : dv_more_waves + 2 * (n - waves_in_old_header));
        names[n] = nanometers > 0 ? std::to_string(nanometers) : "";
    }
    return names;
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
    case 8:
        return ElementType{Kind::real, 8};
    default:
        return std::nullopt;
    }
}

Description describe_deltavision(const HeaderFields& fields, const ArrayInfo& sections) {
    const Loops loops = read_loops(fields, sections.shape[0]);
    const bool visits_places = stage_moves_in_time(fields, loops);
    Shape shape;
    std::vector<Axis> axes;
    std::vector<std::string> notices;
    for (const char name : loops.order) {
        if (name != 'z' && loops.extent(name) == 1) {
            continue;
        }
        shape.push_back(loops.extent(name));
        if (!loops.fault.empty()) {
            axes.push_back({.name = "z", .guessed = true, .is_loose = true});
        } else if (name == 'z') {
            axes.push_back(space_axis(fields, sections.axes[0], name));
        } else if (name == 't' && !visits_places) {
            axes.push_back(time_axis(fields, loops, notices));
        } else {
            axes.push_back({.name = std::string(1, name)});
        }
    }
    shape.insert(shape.end(), {sections.shape[1], sections.shape[2]});
    axes.push_back(space_axis(fields, sections.axes[1], 'y'));
    axes.push_back(space_axis(fields, sections.axes[2], 'x'));
    Description description{.info = make_array_info(shape, sections.type)};
    description.info.axes = axes;
    description.notices = notices;
    if (loops.fault.empty()) {
        set_channels(description.info,
                     wavelengths(fields, loops.waves, has_new_header(fields, sections.shape[0])));
    }
    if (visits_places) {
        description.notices.emplace_back(
            "the stage moves between this DeltaVision file's times, so t may run over places too, "
            "and has no step");
    }
    return description;
}

void check_loops(FlatHeader& header, std::string_view head, const std::string& name, bool lenient) {
    const HeaderFields fields{head, header.big_endian};
    if (const Loops loops = read_loops(fields, fields.number<int32_t>(dv_sections));
        !loops.fault.empty()) {
        tolerate({.fault = fmt::format("{}: {}", name, loops.fault),
                  .way_round = "reads the planes along one axis, as they are stored",
                  .assumed = "the time, wavelength and depth of each plane"},
                 lenient, header.description);
    }
}

void fit_to_planes_found(FlatHeader& header, const File& file, bool lenient) {
    ArrayInfo& info = header.description.info;
    const size_t y = axis_with_role(info.axes, 'y').value();
    const int64_t plane_bytes = header.layout.strides[y - 1];
    const int64_t stored_bytes = file.size() - header.layout.offset;
    if (plane_bytes == 0 || stored_bytes < plane_bytes || stored_bytes >= info.bytes()) {
        return;
    }
    Doubt doubt = early_stop(
        file.name(), {.found = stored_bytes / plane_bytes, .planned = info.bytes() / plane_bytes});
    // The outermost loop that has made a whole step ends there.
    for (size_t d = 0; d < y && info.bytes() > stored_bytes; ++d) {
        const int64_t steps = std::max<int64_t>(1, stored_bytes / header.layout.strides[d]);
        if (axis_role(info.axes[d]) == 'c') {
            Shape channels(std::min(steps, info.shape[d]));
            std::iota(channels.begin(), channels.end(), 0);
            pick_channels(info, channels);
        }
        header.layout.tile[d] = info.shape[d] = std::min(steps, info.shape[d]);
    }
    doubt.way_round = fmt::format("converts the {} that make whole stacks, under their right axes",
                                  info.bytes() / plane_bytes);
    tolerate(doubt, lenient, header.description);
}

} // namespace dicer::mrc
