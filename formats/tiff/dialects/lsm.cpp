// Zeiss LSM: a page with all the channels of each plane, and a thumbnail after each.
#include "formats/tiff/dialects/dialects.h"
#include "formats/tiff/dialects/lsm_record.h"
#include "formats/tiff/planned_planes.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace dicer::tiff {
namespace {

Axis lsm_axis(const char* name, double scale, std::string_view unit) {
    Axis axis{.name = name};
    calibrate_computed(axis, scale, unit);
    return axis;
}

bool arrange_lsm(TiffStack& stack, const PageTags& page, const std::vector<TiffPage>& pages) {
    constexpr std::array depth_in_rows{1, 4, 8, 9};
    constexpr std::array time_in_rows{2, 5, 10};
    constexpr std::array regions_in_columns{5, 10};
    const LsmRecord record = read_lsm_record(page.at(page.header().first_directory));
    const auto is_among = [&](const auto& types) {
        return std::ranges::count(types, record.scan_type) > 0;
    };
    const PixelFormat format = stack.pages[0].format;
    PlannedAxis rows{lsm_axis("y", record.y_meters * 1e6, "um"), record.height};
    PlannedAxis z{lsm_axis("z", record.z_meters * 1e6, "um"), record.depth};
    PlannedAxis t{lsm_axis("t", record.seconds, "s"), record.times};
    if (is_among(depth_in_rows) && format.height == record.depth) {
        rows = std::exchange(z, {});
    } else if (is_among(time_in_rows) && format.height == record.times) {
        rows = std::exchange(t, {});
    }
    const Plan plan{{{.name = "m", .is_loose = true}, record.tiles},
                    {{.name = "p", .is_loose = true}, record.positions},
                    t,
                    z,
                    {{.name = "c"}, format.samples == 1 ? record.channels : 1}};
    std::map<int64_t, TiffPage> planes;
    int64_t number = 0;
    for (const TiffPage& each : pages) {
        if (!each.is_preview && !each.is_absent) {
            planes.emplace(number, each);
        }
        number += each.is_preview ? 0 : 1;
    }
    if (format.width != record.width || format.height != rows.extent ||
        number > concerning(page.file().name(), [&] { return planned_count(plan); }) ||
        planes.size() != stack.pages.size()) {
        return ignore_header(stack, "its LSM record");
    }
    stack.y = rows.axis;
    stack.x = lsm_axis("x", is_among(regions_in_columns) ? 0 : record.x_meters * 1e6, "um");
    stack.channels = record.names;
    stack.colours = record.colours;
    place_run(stack, plan, planes);
    for (const TiffPage& each : pages) {
        if (each.is_preview && each.format.width == record.thumbnail_width &&
            each.format.height == record.thumbnail_height && stack.copies.size() < planes.size()) {
            stack.copies.push_back(each);
        }
    }
    return true;
}

} // namespace

Dialect lsm_dialect() {
    return {.name = "lsm",
            .recognises = has_lsm_record,
            .list_pages = list_lsm_pages,
            .arrange = arrange_lsm,
            .blocks = lsm_blocks};
}

} // namespace dicer::tiff
