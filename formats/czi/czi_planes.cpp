#include "formats/czi/czi_planes.h"

#include "core/dataset/early_stop.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <map>
#include <set>

namespace dicer::czi {
namespace {

using PlaneOrder = std::array<Dimension, plane_dimensions.size()>;
constexpr PlaneOrder by_channel{channel, time_point, rotation, illumination, phase, depth};

Shape extents_in(const PlaneOrder& order, const Bounds& bounds) {
    Shape extents;
    for (const Dimension d : order) {
        extents.push_back(bounds.extent.at(d));
    }
    return extents;
}

// For each subblock, the number of its plane; sorted.
std::vector<int64_t> plane_numbers(const Directory& directory, const Image& image,
                                   const PlaneOrder& order) {
    std::vector<int64_t> planes;
    planes.reserve(image.subblocks.size());
    for (const uint32_t n : image.subblocks) {
        int64_t plane = 0;
        for (const Dimension d : order) {
            plane = plane * image.bounds.extent.at(d) +
                    image.bounds.index_of(directory.subblocks[n], d);
        }
        planes.push_back(plane);
    }
    std::ranges::sort(planes);
    return planes;
}

struct Tally {
    int64_t planes = 0;
    int64_t most_tiles = 0;        // of a plane
    bool has_uneven_tiles = false; // among the planes of one channel
};

Tally tally_of(const std::vector<int64_t>& planes, int64_t planes_per_channel) {
    Tally tally;
    std::map<int64_t, int64_t> tiles_by_channel;
    for (auto plane = planes.begin(); plane != planes.end();) {
        const auto next = std::upper_bound(plane, planes.end(), *plane);
        const int64_t tiles = next - plane;
        ++tally.planes;
        tally.most_tiles = std::max(tally.most_tiles, tiles);
        if (tiles_by_channel.try_emplace(*plane / planes_per_channel, tiles).first->second !=
            tiles) {
            tally.has_uneven_tiles = true;
        }
        plane = next;
    }
    return tally;
}

// All of the indices, or one, or every nth.
bool is_a_choice(const std::set<int64_t>& indices, int64_t extent) {
    if (std::ssize(indices) == extent || indices.size() == 1) {
        return true;
    }
    const int64_t first = *indices.begin();
    const int64_t step = *std::next(indices.begin()) - first;
    return step > 1 && *indices.rbegin() - first == step * (std::ssize(indices) - 1);
}

// A channel may be set to take only one slice, or only every nth time point.
bool channels_follow_settings(const std::vector<int64_t>& planes, const Shape& extents) {
    const int64_t per_channel = element_count(extents) / extents[0];
    for (auto plane = planes.begin(); plane != planes.end();) {
        const int64_t end = (*plane / per_channel + 1) * per_channel;
        std::vector<std::set<int64_t>> taken(extents.size());
        int64_t count = 0;
        for (; plane != planes.end() && *plane < end;
             plane = std::upper_bound(plane, planes.end(), *plane)) {
            const Shape indices = unravel(*plane, extents);
            for (size_t d = 0; d < indices.size(); ++d) {
                taken[d].insert(indices[d]);
            }
            ++count;
        }
        int64_t crossed = 1;
        for (size_t d = 0; d < taken.size(); ++d) {
            if (!is_a_choice(taken[d], extents[d])) {
                return false;
            }
            crossed *= std::ssize(taken[d]);
        }
        if (crossed != count) {
            return false;
        }
    }
    return true;
}

// Whether the planes are just the first ones, in either of the orders that a run takes them in.
bool is_start_of_run(const Directory& directory, const Image& image, int64_t plane_count) {
    constexpr std::array orders{
        PlaneOrder{time_point, rotation, illumination, phase, channel, depth},
        PlaneOrder{time_point, rotation, illumination, phase, depth, channel}};
    return std::ranges::any_of(orders, [&](const PlaneOrder& order) {
        return plane_numbers(directory, image, order).back() == plane_count - 1;
    });
}

// Scenes may differ in their sizes, so the XML is held against the whole file.
int64_t planned_planes(const Document& document, const Image& image) {
    Bounds planned = image.bounds;
    const Bounds& all = document.bounds;
    // Each round visits every scene, so the later ones are one short if it was not finished.
    if (planned.first[time_point] == all.first[time_point] &&
        planned.extent[time_point] == all.extent[time_point] - 1 &&
        all.extent[acquisition_block] == 1) {
        ++planned.extent[time_point];
    }
    for (const Dimension d : {time_point, channel, depth}) {
        if (document.header.part == 0) {
            planned.extent.at(d) +=
                std::max<int64_t>(0, document.facts.sizes.at(d) - all.extent.at(d));
        }
    }
    return element_count(extents_in(by_channel, planned));
}

bool has_deep_subblocks(const Directory& directory, const Image& image) {
    return std::ranges::any_of(image.subblocks, [&](uint32_t n) {
        const std::string& nesting = directory.outline_of(directory.subblocks[n]).nesting;
        return nesting.find_first_not_of("XY") != std::string::npos;
    });
}

// Where a subblock holds many planes, they are counted and no more.
PlaneCounts count_deep_planes(const Directory& directory, const Image& image, int64_t in_bounds,
                              int64_t planned) {
    int64_t found = 0;
    for (const uint32_t n : image.subblocks) {
        const Coordinates& size = directory.outline_of(directory.subblocks[n]).size;
        int64_t planes = 1;
        for (const Dimension d : plane_dimensions) {
            planes *= size.at(d);
        }
        found = std::min(in_bounds, found + planes);
    }
    return {.found = found, .planned = planned, .read = in_bounds};
}

} // namespace

void check_planes(const Document& document, const Image& image, bool lenient,
                  Description& description) {
    const Directory& directory = document.directory;
    const std::string& name = document.file->name();
    const Shape extents = extents_in(by_channel, image.bounds);
    const int64_t in_bounds = element_count(extents);
    const int64_t planned = planned_planes(document, image);
    if (has_deep_subblocks(directory, image)) {
        if (const PlaneCounts counts = count_deep_planes(directory, image, in_bounds, planned);
            counts.found < planned) {
            tolerate(early_stop(name, counts), lenient, description);
        }
        return;
    }
    const std::vector<int64_t> planes = plane_numbers(directory, image, by_channel);
    const Tally tally = tally_of(planes, in_bounds / extents[0]);
    if (planned == in_bounds && !tally.has_uneven_tiles) {
        if (tally.planes == in_bounds) {
            return;
        }
        if (channels_follow_settings(planes, extents) &&
            !is_start_of_run(directory, image, tally.planes)) {
            description.notices.push_back(fmt::format(
                "{}: some channels were not taken in every plane; {} of {} planes read as zeros",
                name, in_bounds - tally.planes, in_bounds));
            return;
        }
    }
    // A mosaic counts each tile as a plane.
    tolerate(early_stop(name, {.found = std::ssize(planes),
                               .planned = checked_product(planned, tally.most_tiles),
                               .read = checked_product(in_bounds, tally.most_tiles)}),
             lenient, description);
}

} // namespace dicer::czi
