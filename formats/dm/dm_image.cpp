#include "formats/dm/dm_image.h"

#include "core/array/units.h"
#include "core/dataset/meaning.h"
#include "core/dataset/metadata_tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dicer::dm {
namespace {

constexpr int64_t colour_samples = 4;

int64_t data_type_of(const Json& image) { return count_at(member(image, "ImageData"), "DataType"); }

ElementType pixel_type(int64_t data_type) {
    constexpr std::array<std::pair<int64_t, std::string_view>, 15> types{{{1, "int16"},
                                                                          {2, "float32"},
                                                                          {3, "complex64"},
                                                                          {6, "uint8"},
                                                                          {7, "int32"},
                                                                          {8, "uint8"},
                                                                          {9, "int8"},
                                                                          {10, "uint16"},
                                                                          {11, "uint32"},
                                                                          {12, "float64"},
                                                                          {13, "complex128"},
                                                                          {14, "bool"},
                                                                          {23, "uint8"},
                                                                          {39, "int64"},
                                                                          {40, "uint64"}}};
    constexpr std::array packed_types{5, 27, 28};
    for (const auto& [number, name] : types) {
        if (number == data_type) {
            return parse_type(name).type;
        }
    }
    if (std::ranges::count(packed_types, data_type) > 0) {
        fail("it is a packed Fourier transform (data type {}), which dicer does not read; change "
             "its type to complex in DigitalMicrograph",
             data_type);
    }
    fail("it has the data type {}, which dicer does not read", data_type);
}

// The origin is in pixels. A scale of 1 with no unit is what an uncalibrated axis has.
Axis calibrated_axis(const Json& calibration) {
    const double scale = number_at(calibration, "Scale");
    const double origin = number_at(calibration, "Origin");
    const std::string unit = standard_unit(text_at(calibration, "Units"));
    Axis axis;
    if (scale != 1 || origin != 0 || !unit.empty()) {
        calibrate_from_float(axis, std::abs(scale), unit);
    }
    if (axis.scale) {
        axis.scale = std::copysign(*axis.scale, scale);
        const double start = -origin * *axis.scale;
        axis.translation = origin != 0 && std::isfinite(start) ? start : 0;
    }
    return axis;
}

bool is_energy(const Axis& axis) { return axis.unit.ends_with("eV"); }

bool is_time(const Axis& axis) {
    return !axis.unit.empty() && !unit_symbol(axis.unit).empty() && !unit_in_meters(axis.unit);
}

// Counted from the fastest. A unit of length can be a wavelength, so the format decides.
std::optional<size_t> spectral_axis(const std::vector<Axis>& axes, const Json& image) {
    if (const auto energy = std::ranges::find_if(axes, is_energy); energy != axes.end()) {
        return energy - axes.begin();
    }
    const Json& tags = member(image, "ImageTags");
    const std::string format = text_at(member(tags, "Meta Data"), "Format");
    if (format == "Spectrum image" || tags.contains("spim")) {
        return axes.size() > 2 ? axes.size() - 1 : 0;
    }
    return format == "Spectrum" ? std::optional<size_t>(0) : std::nullopt;
}

// `axes` run from the fastest.
void name_dm_axes(std::vector<Axis>& axes, std::optional<size_t> spectral) {
    std::vector<Axis*> unnamed;
    for (size_t d = 0; d < axes.size(); ++d) {
        Axis& axis = axes[d];
        if (d == spectral) {
            axis.name = is_energy(axis)             ? "energy"
                        : unit_in_meters(axis.unit) ? "wavelength"
                                                    : "spectrum";
        } else if (is_time(axis) && !axis_with_role(axes, 't')) {
            axis.name = "t";
        } else {
            unnamed.push_back(&axis);
        }
    }
    // Four are the diffraction patterns of a scan.
    const std::vector<std::string> names =
        unnamed.size() == 4 ? std::vector<std::string>{"x", "y", "scan_x", "scan_y"}
                            : std::vector<std::string>{"x", "y", "z"};
    for (size_t n = 0; n < unnamed.size(); ++n) {
        Axis& axis = *unnamed[n];
        axis.name = n < names.size() ? names[n] : fmt::format("d{}", n);
        // Without a step in space, a stack is as likely a tilt or focus series as a volume.
        if (axis.name == "z" && !unit_in_meters(axis.unit)) {
            axis.guessed = axis.is_loose = true;
        }
    }
}

ArrayInfo image_info(const Json& image) {
    const Json& data = member(image, "ImageData");
    const auto calibrations = tree_items(member(member(data, "Calibrations"), "Dimension"));
    Shape shape;
    std::vector<Axis> axes;
    for (const Json* extent : tree_items(member(data, "Dimensions"))) {
        const size_t d = shape.size();
        shape.push_back(json_count(*extent, "Dimensions", 0));
        axes.push_back(d < calibrations.size() ? calibrated_axis(*calibrations[d]) : Axis{});
    }
    if (shape.empty() || shape.size() >= max_rank) {
        fail("it has {} dimensions, and dicer takes 1 to {}", shape.size(), max_rank - 1);
    }
    const auto spectral = spectral_axis(axes, image);
    // A lone spectrum is often stored as one row.
    if (spectral == 0 && shape.size() == 2 && shape[1] == 1 && !axes[1].scale) {
        shape.pop_back();
        axes.pop_back();
    }
    name_dm_axes(axes, spectral);
    std::ranges::reverse(shape);
    std::ranges::reverse(axes);
    if (is_colour_image(image)) {
        shape.push_back(colour_samples);
        axes.push_back({.name = "c"});
    }
    ArrayInfo info = make_array_info(std::move(shape), pixel_type(data_type_of(image)));
    info.axes = std::move(axes);
    info.name = text_at(image, "Name");
    if (is_colour_image(image)) {
        set_colours(info, {"FF0000", "00FF00", "0000FF", "FFFFFF"});
    }
    return info;
}

// A real value is (stored - Origin) * Scale.
Json brightness_of(const Json& image) {
    const Json& terms = member(member(member(image, "ImageData"), "Calibrations"), "Brightness");
    const bool scales = terms.contains("Scale") &&
                        (number_at(terms, "Scale") != 1 || number_at(terms, "Origin") != 0);
    return scales ? Json{{"Brightness", terms}} : Json();
}

} // namespace

bool is_colour_image(const Json& image) {
    constexpr std::array colour_types{8, 23};
    return std::ranges::count(colour_types, data_type_of(image)) > 0;
}

PiecedImage read_dm_image(const std::shared_ptr<const File>& file, const TagTree& tree,
                          const Json& image) {
    Description description{.info = image_info(image)};
    const ArrayInfo& info = description.info;
    add_intensity_scaling(description, brightness_of(image));
    const ByteRange pixels =
        left_out_range(tree, member(member(image, "ImageData"), "Data")).value_or(ByteRange{});
    if (pixels.size != info.bytes()) {
        damaged("it has {} bytes of pixels, where its dimensions need {}", pixels.size,
                info.bytes());
    }
    PieceForm form{.big_endian = tree.big_endian};
    if (is_colour_image(image)) {
        // A pixel is one 32-bit number, with blue in its lowest byte.
        form.sample_order = tree.big_endian ? Shape{1, 2, 3, 0} : Shape{2, 1, 0, 3};
    }
    const auto pieces = std::make_shared<PieceTable>(info.shape, info.type);
    pieces->add({.box = whole(info.shape),
                 .form = pieces->add_form(std::move(form)),
                 .file = pieces->add_file(held_file(file)),
                 .offset = pixels.offset});
    return {.description = std::move(description), .pieces = pieces};
}

} // namespace dicer::dm
