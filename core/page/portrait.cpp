#include "core/page/portrait.h"

#include "core/dataset/opening.h"
#include "core/page/slide_label.h"
#include "core/picture/jpeg_encoding.h"
#include "core/picture/thumbnail.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace dicer {
namespace {

// Other readers take no notice of what is in the rest's folder.
constexpr const char* thumbnail_key = ".dicer-rest/thumbnail.jpg";

// A picture costs by its pixels, and should cost far less than its image's conversion.
constexpr int64_t small_image_bytes = MiB;
constexpr int64_t small_thumbnail_side = 64;
constexpr int64_t thumbnail_side = 160;

// A plane that costs more than the first comes from the output's pyramid.
constexpr int64_t cheap_plane_bytes = 2 * MiB;
constexpr int64_t most_decoded_bytes = 64 * MiB;

std::optional<Sheet> draw_within_budget(const Source& source, int64_t side, int64_t most_bytes,
                                        const Context& context) {
    const Resources left = context.resources_left();
    const Access& access = source.access;
    if (process_bytes + left.held + access.reader_bytes + access.shared_bytes > left.memory) {
        return std::nullopt;
    }
    return draw_thumbnail(source, side, most_bytes);
}

// From the coarsest level that has an element for each pixel.
std::optional<Sheet> draw_from_output(const Conversion& job, size_t number, const Path& path,
                                      int64_t side) {
    const std::string& id = job.arrays()[number].output.array;
    const Container output = open_container(path, {.array = id}, job.context);
    const Description full = open_entry(output, id, 0).description;
    const auto fills_picture = [&](size_t level) {
        ArrayInfo info = full.info;
        info.shape = full.levels[level];
        const auto plane = plane_extents(info);
        return plane && std::max(plane->first, plane->second) >= side;
    };
    size_t level = 0;
    while (level + 1 < full.levels.size() && fills_picture(level + 1)) {
        ++level;
    }
    const int64_t most_bytes =
        std::clamp(full.info.bytes() / 4, most_decoded_bytes / 4, most_decoded_bytes);
    Source source = open_entry(output, id, level).source();
    // The output gives a photograph's samples colours, which would stretch each one's contrast.
    source.info.channels = job.arrays()[number].request.info.channels;
    source.info.colours = job.arrays()[number].request.info.colours;
    return draw_within_budget(source, side, most_bytes, job.context);
}

std::optional<Sheet> draw_main_array(const Conversion& job, const Path& path) {
    const size_t number = main_array(job);
    const OutputRequest& request = job.arrays()[number].request;
    if (!plane_extents(request.info) || request.entry.role == Role::slide_photo) {
        return std::nullopt;
    }
    const OpenedArray array = open_array(job, number);
    if (may_show_slide_label(job.sources.entries()[number], array.dataset.description,
                             job.request.source.name)) {
        return std::nullopt;
    }
    const int64_t side =
        request.info.bytes() < small_image_bytes ? small_thumbnail_side : thumbnail_side;
    if (plane_cost(array.source) <= cheap_plane_bytes) {
        return draw_within_budget(array.dataset.source(), side, cheap_plane_bytes, job.context);
    }
    return draw_from_output(job, number, path, side);
}

} // namespace

size_t main_array(const Conversion& job) {
    const auto claim = [](const PlannedArray& array) {
        const auto [height, width] = plane_extents(array.request.info).value_or(std::pair(0, 0));
        return std::tuple(height > 0, array.request.entry.role == Role::image, height * width,
                          array.request.info.bytes());
    };
    return static_cast<size_t>(std::ranges::max_element(job.arrays(), {}, claim) -
                               job.arrays().begin());
}

std::string store_thumbnail(const Conversion& job, const Store& output, const Path& path) {
    std::optional<Sheet> sheet;
    try {
        sheet = draw_main_array(job, path);
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return ""; // such as elements that are no numbers
    }
    if (!sheet) {
        return "";
    }
    output.put(thumbnail_key, encode_jpeg(*sheet));
    return thumbnail_key;
}

} // namespace dicer
