#include "formats/n5/n5_calibration.h"

#include "core/array/text.h"
#include "core/dataset/axis_conventions.h"

#include <algorithm>
#include <array>

namespace dicer::n5 {
namespace {

// Each list has the fastest axis first, and may end early.
struct Grid {
    std::vector<std::string> names;
    std::vector<double> steps;
    std::vector<double> starts;
    std::vector<std::string> units;
};

// Each is empty unless the value is a list of that kind.
std::vector<double> numbers_in(const Json& list) {
    return list.is_array() && std::ranges::all_of(list, &Json::is_number)
               ? list.get<std::vector<double>>()
               : std::vector<double>{};
}

std::vector<std::string> texts_in(const Json& list) {
    std::vector<std::string> texts;
    for (size_t n = 0; list.is_array() && n < list.size(); ++n) {
        texts.push_back(list[n].is_string() ? list[n].get<std::string>() : "");
    }
    return texts;
}

// One unit may stand for all the axes.
std::vector<std::string> units_in(const Json& owner, size_t count) {
    for (const char* key : {"units", "unit", "pixelUnit"}) {
        if (const Json& units = member(owner, key); !units.is_null()) {
            return units.is_string() ? std::vector(count, units.get<std::string>())
                                     : texts_in(units);
        }
    }
    return {};
}

// For lists that come with their own axes, which are usually in C order.
Grid fastest_first(Grid grid, const std::vector<std::string>& dataset_axes) {
    const bool is_so =
        !grid.names.empty() && (dataset_axes.empty() ? axis_role({.name = grid.names[0]}) == 'x'
                                                     : grid.names == dataset_axes);
    if (!is_so) {
        std::ranges::reverse(grid.names);
        std::ranges::reverse(grid.steps);
        std::ranges::reverse(grid.starts);
        std::ranges::reverse(grid.units);
    }
    return grid;
}

// COSEM's, which holds the level's own step and start.
Grid transform_grid(const Json& transform) {
    Grid grid{.names = texts_in(member(transform, "axes")),
              .steps = numbers_in(member(transform, "scale")),
              .starts = numbers_in(member(transform, "translate"))};
    grid.units = units_in(transform, grid.steps.size());
    return grid;
}

// A group may list its levels as COSEM or OME-Zarr does.
Grid multiscale_grid(const Json& group, const std::string& name) {
    const Json& images = member(group, "multiscales");
    if (!images.is_array() || images.empty()) {
        return {};
    }
    const Json& levels = member(images[0], "datasets");
    const auto level = std::find_if(levels.begin(), levels.end(), [&](const Json& listed) {
        return member(listed, "path") == name;
    });
    if (level == levels.end()) {
        return {};
    }
    if (level->contains("transform")) {
        return transform_grid(level->at("transform"));
    }
    Grid grid;
    for (const Json& axis : member(images[0], "axes")) {
        const auto texts = texts_in(Json::array({member(axis, "name"), member(axis, "unit")}));
        grid.names.push_back(texts[0]);
        grid.units.push_back(texts[1]);
    }
    grid.steps.assign(grid.names.size(), 1);
    grid.starts.assign(grid.names.size(), 0);
    for (const Json* owner : {&*level, &images[0]}) {
        for (const Json& step : member(*owner, "coordinateTransformations")) {
            const std::vector<double> scale = numbers_in(member(step, "scale"));
            const std::vector<double> shift = numbers_in(member(step, "translation"));
            for (size_t n = 0; n < grid.names.size(); ++n) {
                const double factor = n < scale.size() ? scale[n] : 1;
                grid.steps[n] *= factor;
                grid.starts[n] = grid.starts[n] * factor + (n < shift.size() ? shift[n] : 0);
            }
        }
    }
    return grid;
}

// Fiji's, whose axes are x, y, c, z, t less those of length 1.
Grid imagej_grid(const Json& attributes, size_t rank) {
    struct Keys {
        const char* name;
        const char* count;
        const char* step;
    };
    constexpr std::array<Keys, 5> all{{{"x", "", "pixelWidth"},
                                       {"y", "", "pixelHeight"},
                                       {"c", "numChannels", ""},
                                       {"z", "numSlices", "pixelDepth"},
                                       {"t", "numFrames", "frameInterval"}}};
    const std::vector<std::string> unit = units_in(attributes, 1);
    Grid grid;
    for (const Keys& keys : all) {
        const Json& count = member(attributes, keys.count);
        if (grid.names.size() >= 2 && !(count.is_number() && count > 1)) {
            continue;
        }
        const Json& step = member(attributes, keys.step);
        grid.names.emplace_back(keys.name);
        grid.steps.push_back(step.is_number() ? step.get<double>() : 0);
        grid.units.push_back(unit.empty() ? "" : unit[0]);
        if (grid.names.back() == "t") {
            grid.units.back() = "s";
        }
    }
    return attributes.contains("pixelWidth") && grid.names.size() == rank ? grid : Grid{};
}

// N5 Viewer's `pixelResolution`, or the `resolution` of most others: each is that of level 0.
Grid resolution_grid(const Json& attributes) {
    const Json& pixel = member(attributes, "pixelResolution");
    Grid grid{.steps = numbers_in(member(attributes, "resolution")),
              .starts = numbers_in(member(attributes, "offset"))};
    const bool has_own_unit = grid.steps.empty() && pixel.is_object();
    if (grid.steps.empty()) {
        grid.steps = numbers_in(has_own_unit ? member(pixel, "dimensions") : pixel);
    }
    grid.units = units_in(has_own_unit ? pixel : attributes, grid.steps.size());
    return grid;
}

// A level has its own factors, or a group has a list of them all.
std::vector<double> level_factors_in(const Lineage& lineage, size_t generations) {
    std::vector<double> factors = numbers_in(member(lineage.attributes[0], "downsamplingFactors"));
    const std::optional<size_t> level = level_number(lineage.name);
    for (size_t n = 1; n < generations && level && factors.empty(); ++n) {
        for (const char* key : {"downsamplingFactors", "scales"}) {
            if (const Json& all = member(lineage.attributes[n], key);
                all.is_array() && *level < all.size()) {
                factors = numbers_in(all[*level]);
            }
        }
    }
    return factors;
}

Grid inherited_grid(const Lineage& lineage) {
    for (size_t n = 0; n < lineage.attributes.size(); ++n) {
        Grid grid = resolution_grid(lineage.attributes[n]);
        if (grid.steps.empty()) {
            continue;
        }
        const std::vector<double> factors =
            level_factors_in(lineage, n == 0 ? 1 : lineage.attributes.size());
        if (n > 0 && factors.empty() && level_number(lineage.name).value_or(0) > 0) {
            break; // its step is not the group's, and nothing says what it is
        }
        grid.starts.resize(grid.steps.size());
        // A coarser voxel lies in the middle of those that it stands for.
        for (size_t d = 0; d < std::min(factors.size(), grid.steps.size()); ++d) {
            grid.starts[d] += grid.steps[d] * (factors[d] - 1) / 2;
            grid.steps[d] *= factors[d];
        }
        return grid;
    }
    return {};
}

const Json& nearest_attribute(const Lineage& lineage, const char* name) {
    const auto owner = std::ranges::find_if(
        lineage.attributes, [&](const Json& attributes) { return attributes.contains(name); });
    return member(owner == lineage.attributes.end() ? lineage.attributes[0] : *owner, name);
}

Grid stated_grid(const Lineage& lineage, size_t rank) {
    const Json& own = lineage.attributes[0];
    const std::vector<std::string> names = texts_in(nearest_attribute(lineage, "axes"));
    Grid grid = transform_grid(member(own, "transform"));
    if (grid.steps.empty() && lineage.attributes.size() > 1) {
        grid = multiscale_grid(lineage.attributes[1], lineage.name);
    }
    if (grid.steps.size() == rank) {
        grid = fastest_first(grid, names);
    } else {
        grid = imagej_grid(own, rank);
    }
    if (grid.steps.empty()) {
        grid = inherited_grid(lineage);
    }
    if (grid.names.empty()) {
        grid.names = names;
    }
    return grid;
}

} // namespace

void read_calibration(const Lineage& lineage, ArrayInfo& info) {
    const size_t rank = info.rank();
    const Grid grid = stated_grid(lineage, rank);
    if (!read_axistags(lineage.attributes[0], info)) {
        name_axes(info.axes, {grid.names.rbegin(), grid.names.rend()});
    }
    for (size_t n = 0; n < grid.steps.size() && grid.steps.size() <= rank; ++n) {
        Axis& axis = info.axes[rank - 1 - n];
        if (axis_role(axis) == 'c') {
            continue;
        }
        const std::string unit = n < grid.units.size() ? grid.units[n] : "";
        calibrate_signed(axis, grid.steps[n], unit);
        if (axis.scale == 1 && axis.unit.empty()) {
            axis.scale.reset();
        }
        axis.translation = n < grid.starts.size() ? grid.starts[n] : 0;
        axis.guessed = axis.guessed && !(axis.scale && n < 3);
    }
    // Neuroglancer's names for the steps along an axis.
    if (const auto c = axis_with_role(info.axes, 'c')) {
        set_channels(info, texts_in(member(nearest_attribute(lineage, "coordinateArrays"),
                                           info.axes[*c].name.c_str())));
    }
}

std::optional<size_t> level_number(const std::string& name) {
    return name.starts_with('s') ? to_number<size_t>(name.substr(1)) : std::nullopt;
}

} // namespace dicer::n5
