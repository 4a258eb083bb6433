#include "core/array/text.h"
#include "core/array/units.h"
#include "core/dataset/axis_conventions.h"
#include "formats/hdf5/hdf5_conventions.h"

#include <algorithm>
#include <map>

namespace dicer::hdf5 {
namespace {

// The child that `default` names, or else the only one of this class.
std::string nexus_child(const H5Id& file, const std::string& group, std::string_view nx_class) {
    const H5Id opened = h5_open(file, group + "/");
    const std::string named = h5_string(opened, "default");
    if (!named.empty() && h5_exists(opened, named)) {
        return named.starts_with('/') ? named : group + "/" + named;
    }
    std::vector<std::string> found = h5_children(opened);
    std::erase_if(found, [&](const std::string& name) {
        return !h5_exists(opened, name) || h5_string(h5_open(opened, name), "NX_class") != nx_class;
    });
    return found.size() == 1 ? group + "/" + found[0] : "";
}

std::string signal_in(const H5Id& file, const std::string& group) {
    const H5Id opened = h5_open(file, group);
    if (const std::string named = h5_string(opened, "signal"); !named.empty()) {
        return group + "/" + named;
    }
    // Before 2014 the dataset itself bore the mark.
    for (const std::string& name : h5_children(opened)) {
        if (h5_exists(opened, name)) {
            const H5Id child = h5_open(opened, name);
            if (h5_string(child, "signal") == "1" ||
                h5_numbers(child, "signal") == std::vector{1.0}) {
                return fmt::format("{}/{}", group, name);
            }
        }
    }
    return "";
}

std::vector<std::string> listed_axes(const H5Id& owner) {
    std::vector<std::string> names = h5_strings(owner, "axes");
    if (names.size() == 1) {
        std::ranges::replace(names[0], ':', ',');
        return split(std::string(names[0]), ',');
    }
    return names;
}

// Coordinates, or the edges of bins, count only if they are evenly spaced.
void read_step(const H5Id& coordinates, int64_t extent, Axis& axis, bool is_named) {
    const std::vector<double> values = h5_values(coordinates);
    const std::string unit = si_unit(h5_string(coordinates, "units"));
    const int64_t count = std::ssize(values);
    if (count < 2 || (count != extent && count != extent + 1) ||
        !(is_named || unit_in_meters(unit))) {
        return;
    }
    const double step = even_step(values).value_or(0);
    calibrate_from_float(axis, step, unit);
    if (step > 0) {
        axis.translation = values[0] + (count > extent ? step / 2 : 0);
    }
}

} // namespace

std::string nexus_signal(const H5Id& file) {
    std::string group = nexus_child(file, "", "NXentry");
    // An entry may point at a subentry, which points on.
    for (int depth = 0; depth < 4 && !group.empty(); ++depth) {
        if (std::string signal = signal_in(file, group); !signal.empty()) {
            return signal;
        }
        group = nexus_child(file, group, "NXdata");
    }
    return "";
}

void read_nexus_axes(const H5Id& file, const std::string& signal, ArrayInfo& info) {
    const H5Id group = h5_open(file, Path(signal).parent_path());
    std::vector<std::string> listed = listed_axes(group);
    listed = listed.empty() ? listed_axes(h5_open(file, signal)) : listed;
    for (size_t d = 0; d < listed.size() && listed.size() == info.rank(); ++d) {
        // The last two stay y and x, which the image formats need.
        std::vector<std::string> names = axis_names(info.axes);
        const bool is_free = std::ranges::count(names, listed[d]) == 0 || names[d] == listed[d];
        const bool is_named = listed[d] != "." && !listed[d].empty() && is_free &&
                              (d + 2 < info.rank() || axis_role({listed[d]}) != 0);
        if (is_named) {
            info.axes[d] = {.name = listed[d]};
        }
        if (listed[d] != "." && h5_exists(group, listed[d])) {
            read_step(h5_open(group, listed[d]), info.shape[d], info.axes[d], is_named);
        }
    }
}

} // namespace dicer::hdf5
