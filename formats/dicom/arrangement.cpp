#include "formats/dicom/arrangement.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

namespace dicer::dicom {
namespace {

// Writers round positions, some to a tenth of a millimetre. A missing slice shifts others by more.
constexpr double step_tolerance = 0.1;
constexpr double same_place_millimetres = 1e-4;

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Vector cross(const Vector& a, const Vector& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double without_noise(double value) {
    return to_number<double>(fmt::format("{:.9g}", value)).value_or(value);
}

// Empty unless there are several values, evenly spaced.
std::optional<double> even_step(const std::vector<double>& values) {
    if (values.size() < 2 || values.front() == values.back()) {
        return std::nullopt;
    }
    const double step = (values.back() - values.front()) / static_cast<double>(values.size() - 1);
    for (size_t n = 0; n < values.size(); ++n) {
        const double expected = values.front() + step * static_cast<double>(n);
        if (!(std::abs(values[n] - expected) <= step_tolerance * std::abs(step))) {
            return std::nullopt;
        }
    }
    return without_noise(step);
}

// From HHMMSS.FFFFFF, which old files write with colons.
std::optional<double> acquisition_milliseconds(const Frame& frame) {
    std::string text(frame.text("AcquisitionTime"));
    std::erase(text, ':');
    const std::optional<double> time = text.size() < 6 ? std::nullopt : first_number(text);
    if (!time) {
        return std::nullopt;
    }
    const double minutes = std::floor(*time / 10000) * 60 + std::fmod(std::floor(*time / 100), 100);
    return 1000 * (60 * minutes + std::fmod(*time, 100));
}

// Orders the frames that lie in one place.
std::vector<double> time_key(const Frame& frame) {
    const auto value = [&](Keyword keyword) { return frame.value(keyword).value_or(0); };
    return {value("TemporalPositionIdentifier"),
            value("TemporalPositionIndex"),
            value("AcquisitionNumber"),
            value("TriggerTime"),
            value("NominalCardiacTriggerDelayTime"),
            value("AcquisitionDate"),
            acquisition_milliseconds(frame).value_or(0),
            value("InstanceNumber")};
}

void sort_by_time(std::vector<Frame>& frames) {
    std::vector<std::pair<std::vector<double>, size_t>> keys;
    keys.reserve(frames.size());
    for (const Frame& frame : frames) {
        keys.emplace_back(time_key(frame), keys.size());
    }
    std::sort(keys.begin(), keys.end());
    AxisOrder order(frames.size());
    std::ranges::transform(keys, order.begin(), [](const auto& key) { return key.second; });
    frames = permuted(frames, order);
}

// In milliseconds, by the first tag that gives evenly spaced times.
std::optional<double> time_step(const std::vector<Frame>& frames) {
    const Frame& first = frames[0];
    if (first.set == frames.back().set) {
        std::vector<double> times = first.numbers("FrameTimeVector");
        std::partial_sum(times.begin(), times.end(), times.begin());
        if (const auto step = even_step(times); step || times.size() > 1) {
            return step;
        }
        if (const auto step = first.value("FrameTime")) {
            return step;
        }
    }
    using Clock = std::optional<double> (*)(const Frame&);
    const std::array<Clock, 4> clocks{
        [](const Frame& frame) { return frame.value("TriggerTime"); },
        [](const Frame& frame) { return frame.value("NominalCardiacTriggerDelayTime"); },
        [](const Frame& frame) { return frame.value("FrameReferenceTime"); },
        acquisition_milliseconds};
    for (const Clock time_of : clocks) {
        std::vector<double> times(frames.size());
        std::ranges::transform(frames, times.begin(),
                               [&](const Frame& frame) { return time_of(frame).value_or(NAN); });
        if (const auto step = even_step(times)) {
            return step;
        }
    }
    return std::nullopt;
}

Axis time_axis(const std::vector<Frame>& frames) {
    Axis axis{.name = "t"};
    calibrate(axis, time_step(frames).value_or(0), "ms");
    const auto differs = [&](Keyword keyword) {
        return frames.front().text(keyword) != frames.back().text(keyword);
    };
    axis.guessed =
        !axis.scale && !differs("TemporalPositionIdentifier") && !differs("TemporalPositionIndex");
    return axis;
}

// One axis, for frames whose positions do not arrange them.
FrameArrangement in_a_line(std::vector<Frame> frames) {
    const Frame& first = frames[0];
    Axis axis{.name = "z", .guessed = true, .is_loose = true};
    const bool is_one_file = first.set == frames.back().set;
    if (is_one_file &&
        !(first.text("FrameTime").empty() && first.text("FrameTimeVector").empty())) {
        axis = time_axis(frames);
        axis.guessed = false;
    } else if (is_one_file && even_step(first.numbers("SliceVector"))) {
        axis = {.name = "z"};
        calibrate(axis, std::abs(first.value("SpacingBetweenSlices").value_or(0)), "mm");
    } else if (!is_one_file) {
        std::ranges::stable_sort(frames, {}, [](const Frame& frame) {
            return frame.value("InstanceNumber").value_or(0);
        });
    }
    const Shape shape{std::ssize(frames)};
    return {.frames = std::move(frames), .shape = shape, .axes = {axis}};
}

// Of each frame along its own axes. Empty unless all are placed, and parallel.
std::vector<Vector> places_of(const std::vector<Frame>& frames) {
    const std::optional<Placement> first = placement_of(frames[0]);
    std::vector<Vector> places;
    std::vector<double> offsets;
    const DataSet* last_set = nullptr;
    for (const Frame& frame : frames) {
        std::optional<Placement> own = placement_of(frame);
        if (!first || !own || !are_parallel(*first, *own)) {
            return {};
        }
        // A little noise in a direction would grow with the distance from the origin.
        own = {.corner = own->corner,
               .along_row = first->along_row,
               .along_column = first->along_column};
        places.push_back(own->in_own_axes());
        if (std::exchange(last_set, frame.set) != frame.set) {
            offsets = frame.numbers("GridFrameOffsetVector");
        }
        if (frame.number < offsets.size()) {
            places.back()[2] += offsets[frame.number] - offsets[0];
        } else if (frame.number > 0 && frame.number >= frame.set->per_frame.size()) {
            return {}; // the file's position is that of its first frame alone
        }
    }
    return places;
}

// The pictures that MR makes of one signal: each one's name, and its short code.
constexpr auto components =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"magnitude", "m"},
                                                                  {"phase", "p"},
                                                                  {"real", "r"},
                                                                  {"imaginary", "i"},
                                                                  {"water", "w"},
                                                                  {"fat", "f"},
                                                                  {"in_phase", "ip"},
                                                                  {"out_of_phase", "op"},
                                                                  {"opp_phase", "opp"}});

// Its place among those, or their count. Of several, the later one says more.
size_t component_of(const Frame& frame) {
    if (frame.text("Modality") != "MR") {
        return components.size();
    }
    std::vector<std::string> words = split(lower_case(frame.text("ImageType")), '\\');
    words.push_back(lower_case(frame.text("ComplexImageComponent")));
    for (size_t n = components.size(); n-- > 0;) {
        if (std::ranges::any_of(words, [&](const std::string& word) {
                return trimmed(word) == components[n].first ||
                       trimmed(word) == components[n].second;
            })) {
            return n;
        }
    }
    return components.size();
}

// Its component, and then what counts it and its number.
using Channel = std::tuple<size_t, std::string_view, double>;

Channel channel_of(const Frame& frame) {
    const size_t component = component_of(frame);
    if (const auto segment = frame.value("ReferencedSegmentNumber")) {
        return {component, "segment", *segment};
    }
    if (const auto time = frame.value("EffectiveEchoTime")) {
        return {component, "echo time", *time};
    }
    return {component, "echo", frame.value("EchoNumbers").value_or(0)};
}

// The frames in each place along the normal, for each channel.
struct FrameGrid {
    std::vector<double> depths; // ascending
    std::map<Channel, std::vector<std::vector<Frame>>> cells;
    size_t fewest = SIZE_MAX; // in one cell
    size_t most = 0;
};

FrameGrid grid_of(const std::vector<Frame>& frames, const std::vector<Vector>& places,
                  bool by_channel) {
    const double tolerance =
        std::max(same_place_millimetres, frames[0].value("PixelSpacing").value_or(0) / 50);
    std::set<double> sorted;
    std::set<Channel> channels;
    std::vector<Channel> own(frames.size());
    for (size_t n = 0; n < frames.size(); ++n) {
        sorted.insert(places[n][2]);
        own[n] = by_channel ? channel_of(frames[n]) : Channel{};
        channels.insert(own[n]);
    }
    FrameGrid grid;
    for (const double depth : sorted) {
        if (grid.depths.empty() || depth - grid.depths.back() > tolerance) {
            grid.depths.push_back(depth);
        }
    }
    if (channels.size() * grid.depths.size() > 2 * frames.size()) {
        return {.fewest = 0, .most = 1}; // mostly empty
    }
    for (size_t n = 0; n < frames.size(); ++n) {
        auto& cells = grid.cells[own[n]];
        cells.resize(grid.depths.size());
        cells[std::ranges::upper_bound(grid.depths, places[n][2]) - grid.depths.begin() - 1]
            .push_back(frames[n]);
    }
    for (auto& [channel, cells] : grid.cells) {
        for (std::vector<Frame>& cell : cells) {
            sort_by_time(cell);
            grid.fewest = std::min(grid.fewest, cell.size());
            grid.most = std::max(grid.most, cell.size());
        }
    }
    return grid;
}

// Each says only what tells it from the others.
std::vector<std::string> channel_names(const FrameGrid& grid) {
    std::set<size_t> kinds;
    std::set<double> numbers;
    for (const auto& cell : grid.cells) {
        kinds.insert(std::get<0>(cell.first));
        numbers.insert(std::get<2>(cell.first));
    }
    std::vector<std::string> names;
    for (const auto& cell : grid.cells) {
        const auto& [component, counter, number] = cell.first;
        std::vector<std::string> words;
        if (kinds.size() > 1) {
            words.emplace_back(component < components.size() ? components[component].first
                                                             : "other");
        }
        if (numbers.size() > 1 || kinds.size() == 1) {
            words.push_back(fmt::format("{} {}", counter, number));
        }
        names.push_back(join(words, " "));
    }
    return names;
}

// Takes as many frames from each cell as the emptiest has.
FrameArrangement on_grid(const FrameGrid& grid) {
    FrameArrangement result;
    for (size_t time = 0; time < grid.fewest; ++time) {
        for (const auto& [channel, cells] : grid.cells) {
            for (const std::vector<Frame>& cell : cells) {
                result.frames.push_back(cell[time]);
            }
        }
    }
    const auto add_axis = [&](size_t extent, Axis axis) {
        if (extent > 1) {
            result.shape.push_back(static_cast<int64_t>(extent));
            result.axes.push_back(std::move(axis));
        }
    };
    Axis z{.name = "z"};
    if (const auto step = even_step(grid.depths)) {
        calibrate(z, *step, "mm");
        z.translation = without_noise(grid.depths[0]);
    }
    add_axis(grid.fewest, time_axis(grid.cells.begin()->second[0]));
    add_axis(grid.cells.size(), {.name = "c"});
    add_axis(grid.depths.size(), z);
    if (grid.cells.size() > 1) {
        result.channels = channel_names(grid);
    }
    return result;
}

std::string uneven_spacing(const std::vector<double>& depths, const std::string& name) {
    std::vector<double> gaps(depths.size() - 1);
    for (size_t n = 0; n < gaps.size(); ++n) {
        gaps[n] = depths[n + 1] - depths[n];
    }
    const size_t widest = std::ranges::max_element(gaps) - gaps.begin();
    return fmt::format("{} has a gap or uneven spacing: its {} slices lie from {:.6g} to {:.6g} mm "
                       "apart, the most after the one at {:.6g} mm",
                       name, depths.size(), std::ranges::min(gaps), gaps[widest], depths[widest]);
}

bool is_sheared(const std::vector<Vector>& places, const Frame& first) {
    const double tolerance = first.value("PixelSpacing").value_or(1) / 2;
    return std::ranges::any_of(places, [&](const Vector& place) {
        return std::hypot(place[0] - places[0][0], place[1] - places[0][1]) > tolerance;
    });
}

// Other readers give such a file's frames as they are stored, so dicer does too.
void keep_falling_order(FrameArrangement& result, const FrameGrid& grid) {
    if (result.shape.size() != 1 || result.frames.size() != grid.depths.size() ||
        result.frames[0].set != result.frames.back().set ||
        !std::ranges::is_sorted(result.frames, std::greater{}, &Frame::number)) {
        return;
    }
    std::ranges::reverse(result.frames);
    result.runs_backwards = true;
    if (result.axes[0].scale) {
        result.axes[0].translation = without_noise(-grid.depths.back());
    }
}

} // namespace

Vector Placement::in_own_axes() const {
    const Vector normal = cross(along_row, along_column);
    return {dot(corner, along_row), dot(corner, along_column),
            dot(corner, normal) / std::sqrt(dot(normal, normal))};
}

std::optional<Placement> placement_of(const Frame& frame) {
    constexpr double farthest = 1e12;
    const std::vector<double> at = frame.numbers("ImagePositionPatient");
    const std::vector<double> cosines = frame.numbers("ImageOrientationPatient");
    if (at.size() != 3 || cosines.size() != 6) {
        return std::nullopt;
    }
    const Placement placement{.corner = {at[0], at[1], at[2]},
                              .along_row = {cosines[0], cosines[1], cosines[2]},
                              .along_column = {cosines[3], cosines[4], cosines[5]}};
    const Vector normal = cross(placement.along_row, placement.along_column);
    const bool is_sane = std::abs(dot(normal, normal) - 1) < 0.1 &&
                         dot(placement.corner, placement.corner) < farthest;
    return is_sane ? std::optional(placement) : std::nullopt;
}

bool are_parallel(const Placement& a, const Placement& b) {
    const auto is_near = [](double x, double y) { return std::abs(x - y) < 1e-3; };
    return std::ranges::equal(a.along_row, b.along_row, is_near) &&
           std::ranges::equal(a.along_column, b.along_column, is_near);
}

FrameArrangement arrange_frames(std::vector<Frame> frames, const std::string& name,
                                bool may_lack_frames) {
    if (frames.size() == 1) {
        return {.frames = std::move(frames)};
    }
    const std::vector<Vector> places = places_of(frames);
    if (places.empty()) {
        FrameArrangement line = in_a_line(std::move(frames));
        line.is_on_grid = !placement_of(line.frames[0]);
        return line;
    }
    FrameGrid grid = grid_of(frames, places, true);
    if (grid.fewest == 0) {
        grid = grid_of(frames, places, false);
    }
    const bool is_ragged = grid.fewest != grid.most;
    const bool mixes_segments =
        grid.cells.size() == 1 && !std::ranges::all_of(frames, [&](const Frame& frame) {
            return frame.text("ReferencedSegmentNumber") ==
                   frames[0].text("ReferencedSegmentNumber");
        });
    if ((is_ragged && !may_lack_frames) || mixes_segments) {
        FrameArrangement line = in_a_line(std::move(frames));
        line.is_on_grid = false;
        line.notices.push_back(name + ": its frames fill no grid, so they are read as they are "
                                      "stored; the record has the position of each");
        return line;
    }

    FrameArrangement result = on_grid(grid);
    keep_falling_order(result, grid);
    if (is_ragged) {
        const size_t cells = grid.cells.size() * grid.depths.size();
        result.doubts.push_back(
            {.fault =
                 fmt::format("{} stopped early, lacks files or has some twice: it has {} of {} "
                             "planes, from {} to {} in each of {} places",
                             name, frames.size(), cells * grid.most, grid.fewest, grid.most, cells),
             .way_round = fmt::format("reads the first {} in each place", grid.fewest),
             .assumed = "which planes belong together"});
    }
    if (grid.depths.size() > 1 && !even_step(grid.depths)) {
        result.is_on_grid = false;
        const std::string fault = uneven_spacing(grid.depths, name);
        if (may_lack_frames) {
            result.doubts.push_back({.fault = fault, .way_round = "stacks them with no z step"});
        } else {
            result.notices.push_back(fault + "; z gets no step");
        }
    }
    if (is_sheared(places, frames[0])) {
        result.is_on_grid = false;
        result.notices.push_back(name +
                                 ": its slices are shifted within their plane, as by a tilted "
                                 "gantry; they are stacked as they are");
    }
    return result;
}

} // namespace dicer::dicom
