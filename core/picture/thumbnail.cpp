#include "core/picture/thumbnail.h"

#include "core/picture/paint.h"
#include "core/pipeline/adaptors.h"

#include <algorithm>

namespace dicer {
namespace {

Box middle_plane(const ArrayInfo& info) {
    const std::vector<size_t> shown = shown_axes(info);
    const std::optional<size_t> channels = painted_channel_axis(info);
    Box plane = whole(info.shape);
    for (size_t d = 0; d < info.rank(); ++d) {
        if (d != shown.at(0) && d != shown.at(1) && d != channels) {
            plane.origin[d] = info.shape[d] / 2;
            plane.shape[d] = 1;
        }
    }
    return plane;
}

// Each channel is read by itself, and each block that it touches is decoded whole.
int64_t cost_of(const Source& source, const Box& box) {
    const ArrayInfo& info = source.info;
    if (source.access.sequential) {
        return checked_product(info.bytes(), std::min(channel_count(info), most_painted_channels));
    }
    const std::optional<size_t> channels = painted_channel_axis(info);
    auto bytes = static_cast<double>(info.type.bytes);
    for (size_t d = 0; d < info.rank(); ++d) {
        const int64_t block = std::min(source.access.block[d], info.shape[d]);
        const int64_t touched = round_up(box.end(d), block) - box.origin[d] / block * block;
        bytes *= static_cast<double>(d == channels
                                         ? block * std::min(box.shape[d], most_painted_channels)
                                         : std::min(touched, info.shape[d]));
    }
    return static_cast<int64_t>(std::min(bytes, 0x1p62));
}

// A whole number of elements for each pixel, or of pixels for each element, so that no row or
// column is drawn more often than its neighbours.
int64_t even_side(int64_t extent, int64_t most) {
    return extent >= most ? ceil_div(extent, ceil_div(extent, most)) : most / extent * extent;
}

} // namespace

std::optional<std::pair<int64_t, int64_t>> plane_extents(const ArrayInfo& info) {
    if (info.rank() < 2 || info.bytes() == 0) {
        return std::nullopt;
    }
    const std::vector<size_t> shown = shown_axes(info);
    if (shown.size() < 2) {
        return std::nullopt;
    }
    return std::pair(info.shape[shown[1]], info.shape[shown[0]]);
}

int64_t plane_cost(const Source& source) { return cost_of(source, middle_plane(source.info)); }

std::optional<Sheet> draw_thumbnail(const Source& source, int64_t side, int64_t most_bytes) {
    const std::vector<size_t> shown = shown_axes(source.info);
    const size_t x = shown.at(0);
    const size_t y = shown.at(1);
    Box box = middle_plane(source.info);
    while (cost_of(source, box) > most_bytes) {
        const size_t longer = box.shape[x] > box.shape[y] ? x : y;
        if (box.shape[longer] <= side) {
            return std::nullopt;
        }
        box.origin[longer] += box.shape[longer] / 4;
        box.shape[longer] /= 2;
    }
    const Source plane = cropped(source, box);
    Sheet sheet = make_sheet(plane.info, even_side(std::max(box.shape[x], box.shape[y]), side));
    paint(sheet, plane, {.samples = true}, {});
    return sheet;
}

} // namespace dicer
