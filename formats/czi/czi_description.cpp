#include "formats/czi/czi_description.h"

#include "core/array/text.h"
#include "formats/czi/czi_pieces.h"
#include "formats/czi/czi_planes.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

namespace dicer::czi {
namespace {

// The mean interval or, with a notice, the usual one of a series that is uneven.
double step_between(std::span<const double> times, const std::string& name,
                    Description& description) {
    constexpr double most_unevenness = 0.25;
    std::vector<double> intervals(times.size() - 1);
    std::ranges::transform(times.subspan(1), times, intervals.begin(), std::minus{});
    if (!std::ranges::all_of(intervals, [](double each) { return std::isfinite(each); })) {
        return 0;
    }
    std::ranges::sort(intervals);
    const double mean = (times.back() - times.front()) / static_cast<double>(intervals.size());
    if (intervals.back() - intervals.front() <= 2 * most_unevenness * mean) {
        return mean;
    }
    const double median = intervals[(intervals.size() - 1) / 2];
    description.notices.push_back(
        fmt::format("{}: its time points lie {:.4g} to {:.4g} s apart; the step is their median",
                    name, intervals.front(), intervals.back()));
    return median;
}

// The plan counts, unless there was none or the microscope could not keep up with it.
double time_step(const Document& document, const Image& image, Description& description) {
    constexpr double tolerated_lag = 1.05;
    const double planned = document.facts.steps[time_point];
    const std::span<const double> all = document.facts.times;
    const int64_t first = image.bounds.first[time_point] - document.bounds.first[time_point];
    const int64_t count = std::min(image.bounds.extent[time_point], std::ssize(all) - first);
    if (count < 2) {
        return planned;
    }
    const std::span<const double> times = all.subspan(first, count);
    const double mean = (times.back() - times.front()) / static_cast<double>(count - 1);
    const bool has_lagged = std::isfinite(mean) && mean > tolerated_lag * planned;
    return planned > 0 && !has_lagged ? planned
                                      : step_between(times, document.file->name(), description);
}

// Where the stage had the middle of the image's first pixel, at full resolution. A scene's centre
// comes first, since the position in a tile's tags may be read after the stage has moved on.
StagePosition stage_origin(const Document& document, const Image& image) {
    constexpr int64_t most_tag_bytes = MiB;
    const Directory& directory = document.directory;
    const Bounds& bounds = image.bounds;
    const auto& steps = document.facts.steps;
    const Subblock& tile = directory.subblocks[std::ranges::min(
        image.subblocks, {}, [&](uint32_t n) { return directory.subblocks[n].start; })];
    const Coordinates& size = directory.outline_of(tile).size;
    const ByteRange xml = read_subblock_parts(*document.file, tile.position).xml;
    const StagePosition tagged = read_stage_position(
        bytes_in(*document.file, {xml.offset, std::min(xml.size, most_tag_bytes)}));
    const SceneFacts* known = scene_facts(document, image);
    const SceneFacts facts = known != nullptr ? *known : SceneFacts{};
    const bool is_one_tile =
        size[row] == bounds.extent[row] && size[column] == bounds.extent[column];
    const auto origin_along = [&](Dimension d, std::optional<double> StagePosition::*axis) {
        const auto from_middle = [&](double middle, int64_t before, int64_t length) {
            return std::optional(middle -
                                 static_cast<double>(2 * before + length - 1) / 2 * steps.at(d));
        };
        if (facts.centre.*axis) {
            return from_middle(*(facts.centre.*axis), 0, bounds.extent.at(d));
        }
        if (tagged.*axis) {
            return from_middle(*(tagged.*axis), tile.start.at(d) - bounds.first.at(d), size.at(d));
        }
        return is_one_tile && facts.visited.*axis
                   ? from_middle(*(facts.visited.*axis), 0, size.at(d))
                   : std::nullopt;
    };
    StagePosition origin{.x = origin_along(column, &StagePosition::x),
                         .y = origin_along(row, &StagePosition::y),
                         .z = document.facts.first_depth};
    if (tagged.z) {
        origin.z = *tagged.z - static_cast<double>(bounds.index_of(tile, depth)) * steps[depth];
    }
    return origin;
}

void place_axis(Axis& axis, double step, double coarseness, std::optional<double> origin) {
    calibrate(axis, step * coarseness, "um");
    if (axis.scale) {
        const double translation = origin.value_or(0) + (coarseness - 1) / 2 * step;
        axis.translation = std::isfinite(translation) ? translation : 0;
    }
}

void name_channels(const Document& document, const Image& image, ArrayInfo& info, bool is_colour) {
    const std::vector<ChannelFacts>& known = document.facts.channels;
    // A file with only some of the channels either lists them all, or just those.
    const bool lists_all = document.bounds.channels.front() >= 0 &&
                           document.bounds.channels.back() < std::ssize(known);
    std::vector<std::string> names;
    std::vector<std::string> colours;
    for (const int32_t number : image.bounds.channels) {
        const int64_t index = number - (lists_all ? 0 : document.bounds.first[channel]);
        const ChannelFacts facts = index < std::ssize(known) ? known[index] : ChannelFacts{};
        names.push_back(facts.name);
        colours.push_back(facts.colour);
    }
    if (is_colour && names.size() == 1) { // its samples are the channels
        return;
    }
    set_channels(info, names);
    if (!is_colour) {
        set_colours(info, colours);
    }
}

void describe_axes(const Document& document, const Image& image, const Arrangement& arrangement,
                   bool as_tiles, Description& description) {
    ArrayInfo& info = description.info;
    const std::vector<Dimension>& dimensions = arrangement.dimensions();
    const auto& steps = document.facts.steps;
    StagePosition origin =
        concerning(document.file->name(), [&] { return stage_origin(document, image); });
    if (as_tiles) {
        origin = {.z = origin.z};
    }
    for (size_t n = 0; n < dimensions.size(); ++n) {
        const Dimension d = dimensions[n];
        Axis& axis = info.axes[n];
        axis = {.name = lower_case(dimension_letters.substr(d, 1))};
        if (d == time_point) {
            calibrate(axis, time_step(document, image, description), "s");
        } else if (d == depth) {
            place_axis(axis, steps[d], 1, origin.z);
        } else if (d >= row) {
            place_axis(axis, steps.at(d), arrangement.coarseness(d),
                       d == row ? origin.y : origin.x);
        }
    }
    const bool is_colour = info.rank() > dimensions.size();
    if (is_colour) {
        info.axes.back() = {.name = image.bounds.channels.size() > 1 ? "s" : "c"};
    }
    name_channels(document, image, info, is_colour);
}

std::string codecs_of(const Directory& directory, const Level& level) {
    std::set<int32_t> compressions;
    for (const uint32_t n : level.subblocks) {
        compressions.insert(directory.outline_of(directory.subblocks[n]).compression);
    }
    std::set<std::string> names;
    std::ranges::transform(compressions, std::inserter(names, names.end()), codec_name);
    return join({names.begin(), names.end()});
}

} // namespace

CziArray read_array(const Document& document, const ImageRequest& request) {
    const Directory& directory = document.directory;
    const Image& image = document.images.at(request.image);
    std::vector<Level> levels = levels_of(directory, image);
    if (request.as_tiles) {
        levels.resize(1);
    }
    require_level(request.level, levels.size());
    const Level& level = levels[request.level];
    Description description{.format = "czi"};
    std::optional<Arrangement> arrangement;
    const auto pieces = concerning(document.file->name(), [&] {
        arrangement.emplace(directory, image, level, request.as_tiles);
        description.info = make_array_info(arrangement->shape(), arrangement->pixel_type().type);
        return std::make_shared<const PieceTable>(pieces_of(document, level, *arrangement));
    });
    share_metadata(description, document.shared);
    check_planes(document, image, request.lenient, description);
    describe_axes(document, image, *arrangement, request.as_tiles, description);
    description.chunk = pieces->longest();
    description.codec = codecs_of(directory, level);
    for (size_t n = 0; levels.size() > 1 && n < levels.size(); ++n) {
        description.levels.push_back(Arrangement(directory, image, levels[n], false).shape());
    }
    keep_metadata(description, "czi_tile_corners", arrangement->tile_corners());
    return {.description = std::move(description), .pieces = pieces};
}

} // namespace dicer::czi
