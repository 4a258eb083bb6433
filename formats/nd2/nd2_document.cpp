#include "formats/nd2/nd2_document.h"

#include "core/array/text.h"
#include "core/dataset/early_stop.h"
#include "core/verify/packed.h"
#include "formats/nd2/nd2_metadata.h"
#include "formats/nd2/nd2_records.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

namespace dicer::nd2 {
namespace {

constexpr const char* lost_map_text =
    "it has no chunk map, so its recording crashed or it is cut short";

// Version 3 has LV between the stem and the ending. Null if there is no such chunk.
Json read_record(const Nd2Document& document, const std::string& stem, const char* ending) {
    for (const char* middle : {"LV", ""}) {
        const std::string name = fmt::format("{}{}{}", stem, middle, ending);
        const auto found = document.chunks.others.find(name);
        if (found == document.chunks.others.end()) {
            continue;
        }
        const Chunk chunk = expect_chunk(*document.file, found->second, name);
        return concerning(name, [&]() -> Json {
            if (chunk.data.size > max_record_bytes) {
                fail("it is past the limit of {}", size_text(max_record_bytes));
            }
            const Json record = decode_record(bytes_in(*document.file, chunk.data));
            return unwrapped(record);
        });
    }
    return {};
}

FrameFormat recovered_format(const Nd2Document& document, const Json& picture) {
    const Chunk first = expect_frame(*document.file, document.chunks.frames.front());
    if (const auto format = frame_format_from_camera(picture, first.data.size - frame_time_bytes)) {
        return *format;
    }
    damaged("{}{}it has {} frame(s), but not the image attributes that give their width and height",
            document.chunks.has_map ? "" : lost_map_text, document.chunks.has_map ? "" : "; ",
            document.chunks.frames.size());
}

// Along a side of a line scan or a section, the pixel size means nothing.
double pixel_size(const Json& picture, const char* side) {
    constexpr int64_t last_lateral_axis = 1;
    return flag_at(picture, "bCalibrated") && count_at(picture, side) <= last_lateral_axis
               ? number_at(picture, "dCalibration")
               : 0;
}

// Returns a doubt if that overrules a count which inner loops depend on.
std::optional<Doubt> lengthen_outer_loop(Nd2Document& document, int64_t stated_frames) {
    std::vector<Loop>& loops = document.loops;
    const int64_t reached = document.chunks.frames.back().number + 1;
    if (loops.empty()) {
        loops.push_back({.kind = Loop::time, .count = std::max(reached, stated_frames)});
    }
    const int64_t planned = element_count(loop_counts(loops));
    if (reached <= planned) {
        return std::nullopt;
    }
    Loop& outer = loops.front();
    const bool is_open_ended = outer.kind == Loop::time && (outer.count == 1 || loops.size() == 1);
    outer.count = ceil_div(reached, planned / outer.count);
    if (is_open_ended) {
        return std::nullopt;
    }
    return Doubt{.fault = fmt::format("{}: it has {} frames, and its experiment plans only {}",
                                      document.file->name(), reached, planned),
                 .way_round = "lengthens the outermost loop",
                 .assumed = "the order of the frames"};
}

std::vector<Position> sort_into_positions(const Nd2Document& document) {
    const std::vector<Loop>& loops = document.loops;
    const Shape counts = loop_counts(loops);
    std::map<int64_t, Position> by_number;
    for (size_t n = 0; n < document.chunks.frames.size(); ++n) {
        const Shape index = unravel(document.chunks.frames[n].number, counts);
        int64_t number = 0;
        for (size_t d = 0; d < loops.size(); ++d) {
            if (loops[d].kind == Loop::position) {
                number = number * counts[d] + index[d];
            }
        }
        Position& position = by_number[number];
        position.number = number;
        position.frames.push_back(n);
        position.extents.resize(loops.size(), 1);
        for (size_t d = 0; d < loops.size(); ++d) {
            if (loops[d].kind != Loop::position) {
                position.extents[d] = std::max(position.extents[d], index[d] + 1);
            }
        }
    }
    std::vector<Position> positions;
    positions.reserve(by_number.size());
    for (auto& [number, position] : by_number) {
        positions.push_back(std::move(position));
    }
    return positions;
}

// x and y are those that the experiment asked for. Its z is the home of a stack, so the z that was
// measured at the first frame comes first.
void place_positions(Nd2Document& document, const Json& picture) {
    const auto loop = std::ranges::find(document.loops, Loop::position, &Loop::kind);
    const auto position_loops = std::ranges::count(document.loops, Loop::position, &Loop::kind);
    const StagePoint first{.x = number_at(picture, "dXPos"),
                           .y = number_at(picture, "dYPos"),
                           .z = number_at(picture, "dZPos")};
    if (position_loops == 0) {
        document.positions.front().stage = first;
        return;
    }
    const std::vector<double> xs = frame_column(document, "CustomData|X!");
    const std::vector<double> ys = frame_column(document, "CustomData|Y!");
    const std::vector<double> zs = frame_column(document, "CustomData|Z!");
    for (Position& position : document.positions) {
        const int64_t frame = document.chunks.frames[position.frames.front()].number;
        const auto has_frame = [&](const std::vector<double>& column) {
            return frame < std::ssize(column) && std::isfinite(column[frame]);
        };
        if (position_loops == 1 && position.number < std::ssize(loop->points)) {
            position.stage = loop->points[position.number];
        } else if (has_frame(xs) && has_frame(ys)) {
            position.stage = StagePoint{.x = xs[frame], .y = ys[frame]};
        } else {
            continue;
        }
        position.stage->z = has_frame(zs) ? zs[frame] : position.stage->z.value_or(*first.z);
    }
}

std::optional<Doubt> doubt_about_the_end(const Nd2Document& document) {
    const std::string& name = document.file->name();
    const int64_t found = std::ssize(document.chunks.frames);
    const int64_t planned = element_count(loop_counts(document.loops));
    const int64_t channels = document.channels.count;
    if (found == planned && document.chunks.has_map) {
        return std::nullopt;
    }
    if (found == planned) {
        return Doubt{.fault = fmt::format("{0}: {1}; {2} of {2} planes are there", name,
                                          lost_map_text, found * channels),
                     .way_round = "finds them by reading through the file"};
    }
    int64_t read = 0;
    for (const Position& position : document.positions) {
        read += element_count(position.extents);
    }
    Doubt doubt = early_stop(name, {.found = found * channels,
                                    .planned = checked_product(planned, channels),
                                    .read = checked_product(read, channels)});
    if (channels > 1) {
        doubt.fault += fmt::format(" ({} of {} frames)", found, planned);
    }
    if (!document.chunks.has_map) {
        doubt.fault += ", and has no chunk map";
    }
    return doubt;
}

// Returns the doubts, which name the file themselves.
std::vector<std::optional<Doubt>> read_layout(Nd2Document& document) {
    document.chunks = read_chunk_index(*document.file);
    if (document.chunks.frames.empty()) {
        damaged("{}{}it has no whole frame", document.chunks.has_map ? "" : lost_map_text,
                document.chunks.has_map ? "" : "; ");
    }
    const Json attributes = read_record(document, "ImageAttributes", "!");
    const Json picture = read_record(document, "ImageMetadataSeq", "|0!");
    std::optional<Doubt> assumed_format;
    if (attributes.is_null()) {
        document.format = recovered_format(document, picture);
        assumed_format = Doubt{.fault = document.file->name() + ": it has no image attributes",
                               .way_round = "takes the frames' size from the camera's settings",
                               .assumed = "the width and height of the frames"};
    } else {
        document.format = read_frame_format(attributes);
    }
    document.channels = read_channels(picture, document.format.components);
    document.pixel_width = pixel_size(picture, "ePictureXAxis");
    document.pixel_height = pixel_size(picture, "ePictureYAxis");
    const Json experiment = read_record(document, "ImageMetadata", "!");
    std::optional<Doubt> assumed_axes;
    if (!document.chunks.has_map &&
        (picture.is_null() || (experiment.is_null() && document.chunks.frames.size() > 1))) {
        assumed_axes = Doubt{.fault = document.file->name() + ": it does not say what its axes are",
                             .way_round = "takes frames for times, and components for channels",
                             .assumed = "what the axes stand for"};
    }
    document.loops = read_loops(experiment);
    const auto lengthened = lengthen_outer_loop(document, count_at(attributes, "uiSequenceCount"));
    document.positions = sort_into_positions(document);
    place_positions(document, picture);
    std::optional<Doubt> end = doubt_about_the_end(document);
    if (end && assumed_axes) {
        end->way_round = "converts those";
    }
    return {lengthened, end, assumed_format, assumed_axes};
}

} // namespace

std::vector<double> frame_column(const Nd2Document& document, const std::string& name) {
    const auto found = document.chunks.others.find(name);
    const auto chunk = found == document.chunks.others.end()
                           ? std::nullopt
                           : chunk_at(*document.file, found->second);
    if (!chunk || chunk->name != name || chunk->data.size > max_metadata_bytes) {
        return {};
    }
    std::vector<double> column(static_cast<size_t>(chunk->data.size) / sizeof(double));
    document.file->read_at(chunk->data.offset, std::as_writable_bytes(std::span(column)));
    return column;
}

Nd2Document read_nd2_document(std::shared_ptr<const File> file, bool lenient) {
    Nd2Document document{.file = std::move(file), .common = {.format = "nd2"}};
    const std::string& name = document.file->name();
    for (const auto& doubt : concerning(name, [&] { return read_layout(document); })) {
        if (doubt) {
            tolerate(*doubt, lenient, document.common);
        }
    }
    concerning(name, [&] { read_metadata(document); });
    return document;
}

} // namespace dicer::nd2
