#include "formats/nrrd/nrrd_description.h"

#include "core/array/text.h"
#include "core/array/value.h"
#include "core/dataset/meaning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace dicer::nrrd {
namespace {

using Vector = std::vector<double>;

ElementType type_of(const NrrdHeader& header) {
    constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"int8", "signed char"},
        {"uint8", "uchar,unsigned char"},
        {"int16", "short,short int,signed short,signed short int"},
        {"uint16", "ushort,unsigned short,unsigned short int"},
        {"int32", "int,signed int"},
        {"uint32", "uint,unsigned int"},
        {"int64", "longlong,long long,long long int,signed long long,signed long long int"},
        {"uint64", "ulonglong,unsigned long long,unsigned long long int"},
        {"float32", "float"},
        {"float64", "double"},
    });
    const std::string given = lower_case(join(header.items("type"), " "));
    if (given == "block") {
        return element_type(Kind::opaque, header.count("blocksize", 1, 0));
    }
    for (const auto& [name, others] : spellings) {
        const std::vector<std::string> names =
            split(fmt::format("{0},{0}_t,{1}", name, others), ',');
        if (std::ranges::count(names, given) > 0) {
            return parse_type(name).type;
        }
    }
    damaged("its type '{}' is not one of NRRD's", given.substr(0, 60));
}

Shape shape_of(const NrrdHeader& header) {
    const int64_t rank = header.count("dimension", 1, 0);
    if (rank > int64_t{max_rank}) {
        fail("the array has {} axes; dicer takes 1 to {}", rank, max_rank);
    }
    Shape shape;
    for (const std::string& size : header.per_axis("sizes", rank)) {
        shape.push_back(concerning("sizes", [&] { return parse_count(size, 1); }));
    }
    return shape;
}

// Empty for what is absent, or `nan`.
std::optional<double> known_number(const std::string& text) {
    const std::optional<double> value = to_number<double>(text);
    if (!value && !text.empty()) {
        damaged("its header has '{}' where a number should be", text.substr(0, 60));
    }
    return value && std::isfinite(*value) ? value : std::nullopt;
}

// Empty for `none`, and if a part is not known.
Vector vector_of(const std::string& text) {
    Vector parts;
    for (const std::string& word : split(lower_case(text) == "none" ? "" : text, ',')) {
        const std::optional<double> part = known_number(word);
        if (!part) {
            return {};
        }
        parts.push_back(*part);
    }
    return parts;
}

double dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

struct Space {
    std::vector<Vector> directions; // of the axes, in C order
    Vector origin;
    std::vector<std::string> units;
    bool ends_with_time = false;

    bool has_directions() const { return !std::ranges::all_of(directions, &Vector::empty); }
    // The coordinate along which an axis mostly runs.
    size_t coordinate_of(size_t axis) const {
        const Vector& direction = directions[axis];
        return std::ranges::max_element(direction, {}, [](double x) { return std::abs(x); }) -
               direction.begin();
    }
};

Space space_of(const NrrdHeader& header, size_t rank) {
    const std::string name = lower_case(header.field("space"));
    Space space{.origin = vector_of(join(header.items("spaceorigin"), ",")),
                .units = header.items("spaceunits"),
                .ends_with_time =
                    name.ends_with("time") || name == "rast" || name == "last" || name == "lpst"};
    size_t size = space.origin.size();
    for (const std::string& text : header.per_axis("spacedirections", rank)) {
        const Vector& direction = space.directions.emplace_back(vector_of(text));
        size = size == 0 ? direction.size() : size;
        if (!direction.empty() && direction.size() != size) {
            damaged("its space directions and origin differ in their number of parts");
        }
    }
    space.origin.resize(size);
    space.units.resize(size);
    return space;
}

// 't', 'c', 's' for space, or 0 where the header does not say.
char stated_role(const std::string& kind, const Space& space, size_t axis) {
    const Vector& direction = space.directions[axis];
    if (kind == "time" || (!direction.empty() && space.ends_with_time &&
                           space.coordinate_of(axis) + 1 == direction.size())) {
        return 't';
    }
    if (!direction.empty() || kind == "space") {
        return 's';
    }
    if (kind == "domain") {
        return space.has_directions() ? 't' : 's';
    }
    const bool has_kind = !kind.empty() && kind != "???" && kind != "none";
    return has_kind || space.has_directions() ? 'c' : 0;
}

// From the fastest axis on, each takes the first name that is free for its role.
void name_by_roles(const NrrdHeader& header, const Space& space, std::vector<Axis>& axes) {
    const std::vector<std::string> kinds = header.per_axis("kinds", axes.size());
    const std::vector<std::string> labels = header.per_axis("labels", axes.size());
    std::string free = "xyztcs";
    const auto take = [&](Axis& axis, std::string_view choices) {
        if (const size_t found = choices.find_first_of(free); found != std::string_view::npos) {
            axis.name = choices.substr(found, 1);
            std::erase(free, choices[found]);
        }
    };
    for (size_t d = axes.size(); d-- > 0;) {
        axes[d] = {};
        if (const char role = axis_role({.name = labels[d]}); role != 0) {
            take(axes[d], std::string(1, role));
        }
    }
    for (const char wanted : {'t', 'c', 's', '\0'}) {
        for (size_t d = axes.size(); d-- > 0;) {
            if (!axes[d].name.empty() || stated_role(lower_case(kinds[d]), space, d) != wanted) {
                continue;
            }
            const bool is_spatial = wanted == 's' || wanted == 0;
            take(axes[d], is_spatial ? "xyz" : std::string(1, wanted));
            axes[d].guessed = wanted == 0;
        }
    }
    name_remaining(axes);
}

// A lone 1 is what writers put where they know no size.
void calibrate_unless_plain(Axis& axis, double step, const std::string& unit) {
    calibrate_signed(axis, step, unit);
    if (axis.scale == 1 && axis.unit.empty() && axis.translation == 0) {
        axis.scale.reset();
    }
}

void calibrate_axes(const NrrdHeader& header, const Space& space, ArrayInfo& info) {
    const auto of_axes = [&](const char* name) { return header.per_axis(name, info.rank()); };
    const auto spacings = of_axes("spacings");
    const auto units = of_axes("units");
    const auto mins = of_axes("axismins");
    const auto maxs = of_axes("axismaxs");
    const auto centres = of_axes("centers");
    for (size_t d = 0; d < info.rank(); ++d) {
        Axis& axis = info.axes[d];
        const Vector& direction = space.directions[d];
        if (const double length = std::sqrt(dot(direction, direction)); length > 0) {
            const double start = dot(space.origin, direction) / length;
            axis.translation = std::isfinite(start) ? start : 0;
            calibrate_unless_plain(axis, length, space.units[space.coordinate_of(d)]);
            continue;
        }
        const bool is_node = lower_case(centres[d]) == "node";
        const std::optional<double> least = known_number(mins[d]);
        std::optional<double> step = known_number(spacings[d]);
        if (const auto most = known_number(maxs[d]); !step && least && most) {
            step = (*most - *least) / static_cast<double>(info.shape[d] - (is_node ? 1 : 0));
        }
        if (const double start = least.value_or(NAN) + (is_node ? 0 : step.value_or(NAN) / 2);
            step && std::isfinite(start)) {
            axis.translation = start;
        }
        calibrate_unless_plain(axis, step.value_or(0), units[d]);
    }
}

// Whether each axis runs forwards along the coordinate of its own number.
bool is_upright(const Space& space) {
    size_t next = 0;
    for (size_t d = space.directions.size(); d-- > 0;) {
        const Vector& direction = space.directions[d];
        if (direction.empty()) {
            continue;
        }
        if (space.coordinate_of(d) != next || direction[next] < 0 ||
            std::ranges::count(direction, 0) + 1 != std::ssize(direction)) {
            return false;
        }
        ++next;
    }
    return std::all_of(space.origin.begin() + next, space.origin.end(),
                       [](double part) { return part == 0; });
}

Json fields_json(const NrrdHeader& header, std::initializer_list<const char*> names) {
    Json json;
    for (const char* name : names) {
        if (!header.field(name).empty()) {
            json[name] = valid_utf8(std::string(header.field(name)));
        }
    }
    return json;
}

} // namespace

Description describe_nrrd(const NrrdHeader& header) {
    for (const char* name : {"type", "dimension", "sizes", "encoding"}) {
        if (header.field(name).empty()) {
            damaged("its header is truncated, or lacks the field '{}'", name);
        }
    }
    Description description{.format = "nrrd",
                            .info = make_array_info(shape_of(header), type_of(header))};
    ArrayInfo& info = description.info;
    const Space space = space_of(header, info.rank());
    name_by_roles(header, space, info.axes);
    calibrate_axes(header, space, info);
    // 3D Slicer's segmentations.
    info.is_labels = is_integer(info.type) && std::ranges::count(header.keys, "Segment0_ID") > 0;

    if (!is_upright(space)) {
        add_orientation(description,
                        fields_json(header, {"space", "spacedirections", "spaceorigin"}));
    }
    add_intensity_scaling(description, fields_json(header, {"oldmin", "oldmax"}));
    if (is_utf8(header.text)) {
        keep_metadata(description, "nrrd_header", header.text);
    } else {
        keep_metadata(description, "header_hex", hex_text(bytes_of(header.text)));
    }
    return description;
}

} // namespace dicer::nrrd
