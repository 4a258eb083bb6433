#include "formats/nd2/nd2_file.h"

#include "core/dataset/meaning.h"
#include "core/dataset/plate/well_names.h"
#include "core/verify/packed.h"
#include "formats/nd2/nd2_metadata.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace dicer::nd2 {
namespace {

// Either one of the loops, or an axis that each frame spans.
struct FrameAxis {
    Axis axis;
    int64_t length = 1;
    std::optional<size_t> loop;
    int64_t stride = 0;
};

Axis measured_axis(const char* name, double step, const char* unit, double start = 0) {
    Axis axis{.name = name};
    calibrate(axis, step, unit);
    axis.translation = axis.scale ? start : 0;
    return axis;
}

// In milliseconds, over the frames that begin each step of the loop.
double mean_period(const Nd2Document& document, const Position& position, size_t loop) {
    if (document.times.empty()) {
        return 0;
    }
    const Shape counts = loop_counts(document.loops);
    const size_t first = position.frames.front();
    const Shape start = unravel(document.chunks.frames[first].number, counts);
    for (auto n = position.frames.rbegin(); *n != first; ++n) {
        Shape index = unravel(document.chunks.frames[*n].number, counts);
        const int64_t steps = std::exchange(index[loop], start[loop]) - start[loop];
        if (index == start) {
            return (document.times[*n] - document.times[first]) / static_cast<double>(steps);
        }
    }
    return 0;
}

// The plan counts, unless there was none or the microscope could not keep up with it.
double time_step_seconds(const Nd2Document& document, const Position& position, size_t loop) {
    constexpr double tolerated_lag = 1.05;
    const double planned = document.loops[loop].step;
    const double measured = mean_period(document, position, loop);
    return (measured > tolerated_lag * planned ? measured : planned) / 1000;
}

// In the order t, c, z, y, x and samples, after those of any other loops.
std::vector<FrameAxis> axes_of_position(const Nd2Document& document, const Position& position,
                                        Description& description) {
    const StagePoint stage = position.stage.value_or(StagePoint{});
    std::vector<FrameAxis> axes;
    std::optional<FrameAxis> time;
    std::optional<FrameAxis> depth;
    for (size_t d = 0; d < document.loops.size(); ++d) {
        const Loop& loop = document.loops[d];
        FrameAxis own{
            .axis = {.name = fmt::format("loop{}", d)}, .length = position.extents[d], .loop = d};
        if (own.length == 1) {
            continue;
        }
        if (loop.kind == Loop::time && !time) {
            const double step = loop.is_uneven ? 0 : time_step_seconds(document, position, d);
            own.axis = measured_axis("t", step, "second");
            time = own;
        } else if (loop.kind == Loop::depth && !depth) {
            own.axis = measured_axis("z", loop.step, "micrometer", stage.z.value_or(0));
            depth = own;
        } else {
            axes.push_back(own);
        }
        if (loop.is_uneven) {
            description.notices.push_back(document.file->name() +
                                          ": its phases have different periods, so t has no step");
        }
        if (loop.runs_backwards) {
            add_orientation(description, {{"z_stack", "top to bottom"}});
        }
    }
    const FrameFormat& format = document.format;
    const Channels& channels = document.channels;
    const int64_t bytes = format.type.bytes;
    if (time) {
        axes.push_back(*time);
    }
    if (channels.count > 1) {
        axes.push_back(
            {.axis = {.name = "c"}, .length = channels.count, .stride = channels.samples * bytes});
    }
    if (depth) {
        axes.push_back(*depth);
    }
    axes.push_back({.axis = measured_axis("y", document.pixel_height, "micrometer", stage.y),
                    .length = format.height,
                    .stride = format.pitch});
    axes.push_back({.axis = measured_axis("x", document.pixel_width, "micrometer", stage.x),
                    .length = format.width,
                    .stride = format.components * bytes});
    if (channels.samples > 1) {
        axes.push_back({.axis = {.name = channels.count > 1 ? "s" : "c"},
                        .length = channels.samples,
                        .stride = bytes});
    }
    return axes;
}

// Until its header is read, a piece has its chunk's offset, and the frame's number for a size.
ReadPieceHeader frame_header_reader(const FrameFormat& format) {
    const int64_t least = checked_product(format.pitch, format.height - 1) + format.row_bytes();
    return [least, is_deflated = format.is_deflated](const File& file, Piece& piece) {
        concerning(file.name(), [&] {
            const Chunk chunk = expect_frame(file, {.number = piece.size, .offset = piece.offset});
            piece.offset = chunk.data.offset + frame_time_bytes;
            piece.size = chunk.data.size - frame_time_bytes;
            if (!is_deflated && piece.size < least) {
                damaged("{} has {} bytes of pixels, where a frame needs {}", chunk.name, piece.size,
                        least);
            }
        });
    };
}

PieceTable frames_of(const Nd2Document& document, const Position& position,
                     const std::vector<FrameAxis>& axes, const ArrayInfo& info) {
    const FrameFormat& format = document.format;
    PieceForm form{.spare_bytes = format.pitch - format.row_bytes()};
    Piece piece{.box = whole(info.shape)};
    for (size_t d = 0; d < axes.size(); ++d) {
        form.strides.push_back(axes[d].stride);
        piece.box.shape[d] = axes[d].loop ? 1 : axes[d].length;
    }
    if (document.channels.samples > 1) {
        form.sample_order = {2, 1, 0};
    }
    if (format.is_deflated) {
        form.filters = {Filter::zlib};
    }
    PieceTable pieces(info.shape, info.type);
    pieces.add_form(std::move(form));
    pieces.add_file(held_file(document.file));
    pieces.set_header_reader(frame_header_reader(format));
    const Shape counts = loop_counts(document.loops);
    for (const size_t n : position.frames) {
        const FrameChunk& frame = document.chunks.frames[n];
        const Shape index = unravel(frame.number, counts);
        for (size_t d = 0; d < axes.size(); ++d) {
            piece.box.origin[d] = axes[d].loop ? index[*axes[d].loop] : 0;
        }
        piece.offset = frame.offset;
        piece.size = frame.number;
        pieces.add(piece);
    }
    return pieces;
}

PiecedImage read_position(const Nd2Document& document, const Position& position) {
    Description description{.codec = document.format.is_deflated ? "zlib" : "none"};
    const std::vector<FrameAxis> axes = axes_of_position(document, position, description);
    Shape shape(axes.size());
    std::ranges::transform(axes, shape.begin(), &FrameAxis::length);
    ArrayInfo& info = description.info = make_array_info(shape, document.format.type);
    std::ranges::transform(axes, info.axes.begin(), &FrameAxis::axis);
    info.name = position.stage ? position.stage->name : "";
    set_channels(info, document.channels.names);
    set_colours(info, document.channels.colours);
    auto pieces = std::make_shared<const PieceTable>(frames_of(document, position, axes, info));
    if (document.format.is_deflated) {
        description.chunk = pieces->longest();
    }
    return {.description = std::move(description), .pieces = std::move(pieces)};
}

} // namespace

PiecedFile read_nd2_file(const std::shared_ptr<const File>& file, bool lenient) {
    constexpr int64_t bytes_per_chunk = 128;
    const auto document = std::make_shared<const Nd2Document>(read_nd2_document(file, lenient));
    std::vector<Entry> entries;
    for (const Position& position : document->positions) {
        entries.push_back({.id = std::to_string(position.number),
                           .name = position.stage ? position.stage->name : ""});
    }
    place_by_names(entries);
    const ChunkIndex& chunks = document->chunks;
    return {.file = file,
            .common = document->common,
            .entries = std::move(entries),
            .read_image =
                [document](size_t index) {
                    return concerning(document->file->name(), [&] {
                        return read_position(*document, document->positions[index]);
                    });
                },
            .account =
                [document](const std::vector<size_t>& indices, ByteLedger& ledger,
                           Inventory& inventory) {
                    account_for_chunks(*document, indices, ledger, inventory);
                },
            .held_bytes =
                (std::ssize(chunks.frames) + std::ssize(chunks.others)) * bytes_per_chunk};
}

} // namespace dicer::nd2
