#include "core/pipeline/run.h"

#include "core/pipeline/adaptors.h"
#include "core/pipeline/copy/copy_pass.h"
#include "core/pipeline/crew.h"
#include "core/pipeline/cut_frame.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/schedule.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

namespace dicer {
namespace {

// The temporary file that holds one window at a time.
struct SpillFile {
    std::shared_ptr<const File> file;
    Layout layout;
    ArrayInfo info;

    Source source() const { return flat_source(info, reading_from(file), layout, false); }
};

class SpillSink : public Sink {
public:
    explicit SpillSink(const SpillFile& spill) : spill_(spill) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, offset = offset_of(id.box.origin, spill_.layout)](ConstBytes tile) {
            spill_.file->write_at(offset, tile);
        };
    }

    std::optional<Source> reopen_cut(const Shape& /*shape*/) override { return spill_.source(); }

private:
    const SpillFile& spill_;
};

// Presents a spill file as the whole source, of which only `window` may be read.
Source spilled_window(const Source& source, const Box& window, const Sweep& sweep,
                      const SpillFile& file) {
    Source spilled = source;
    spilled.access = sweep.goal.access;
    spilled.access.anchor = window.origin;
    spilled.scout = nullptr;
    spilled.open = [=, flat = file.source()](ElementKernels& kernels) {
        return make_reader([=, reader = flat.open(kernels)](const Box& box, const View& out) {
            Box present = intersection(box, whole(current_shape(source)));
            std::ranges::transform(present.origin, window.origin, present.origin.begin(),
                                   std::minus{});
            reader->read(present, out);
        });
    };
    return spilled;
}

// The blocks that meet `region`, or else all of the array.
Box covering(const std::optional<Box>& region, const Shape& block, const Shape& shape) {
    Box box = region.value_or(whole(shape));
    for (size_t d = 0; d < shape.size(); ++d) {
        const int64_t end = std::min(shape[d], round_up(box.end(d), block[d]));
        box.origin[d] -= box.origin[d] % block[d];
        box.shape[d] = end - box.origin[d];
    }
    return box;
}

void survey_sink(const Work& work, Sink& sink, const Box& box) {
    const SweepGoal& goal = work.sweep.goal;
    if (goal.stores) {
        sink.survey(goal.level, box, work.sweep.threads);
    }
    if (goal.reduces) {
        sink.survey(goal.level + 1, reduction_boxes(work, box).second, work.sweep.threads);
    }
}

// Whether the source is one frame of a stream, which has not come whole.
bool has_failed_to_come(const Source& source) {
    return frame_axis(source) && !source.info.growing_axis && source.frames() == 0;
}

// One frame may span several windows, of which the earlier ones are in the sink.
Source window_of(const Source& source, const Box& window, const Spill& spill, Sink& sink) {
    Source part = cropped(source, window);
    if (source.keep_cut) {
        part.keep_cut =
            [&, before = place_in_frame(source, window.origin)](ConstBytes elements) mutable {
                return_cut_frame(source, sink, std::exchange(before, 0), spill.sweep.block);
                source.keep_cut(elements);
            };
    }
    return part;
}

void claim_space(const File& file, int64_t bytes) {
    if (fallocate(file.descriptor(), 0, 0, bytes) != 0 && errno != EOPNOTSUPP && errno != EINTR) {
        fail_on_errno(file.name(), "write");
    }
}

void run_spilled(const SweepRun& run, const Spill& spill, const Path& spill_folder,
                 RunResult& result, Progress& progress) {
    const Sweep& sweep = run.work.sweep;
    const Source& source = run.work.source;
    const SpillFile file{.file = std::make_shared<const File>(File::temporary(spill_folder)),
                         .layout = tiled_layout(spill.window, spill.target.levels[0].chunk,
                                                source.info.type.bytes, source.access.order, 0),
                         .info = source.info};
    if (source.access.sequential) { // what it has read must not find the disk full
        const Shape& tile = spill.target.levels[0].chunk;
        claim_space(*file.file, element_count(scaled(grid_shape(spill.window, tile), tile)) *
                                    source.info.type.bytes);
    }
    const AxisOrder& walk = source.access.sequential ? source.access.order : sweep.walk;
    const auto axis = source.info.growing_axis;
    for (const Box& window : Tiling(run.region, spill.window, walk, run.region.origin)) {
        if (element_count(intersection(window, whole(current_shape(source))).shape) == 0) {
            break;
        }
        if (!is_wanted(run.work, run.sink, window)) {
            continue;
        }
        SpillSink to_file(file);
        RunResult spilling;
        run_sweep({.work = {spill.sweep, spill.target, window_of(source, window, spill, run.sink)},
                   .sink = to_file,
                   .region = whole(window.shape),
                   .spilled_from = window.origin[axis.value_or(0)],
                   .spare_memory = run.spare_memory},
                  spilling, progress);
        result.stage_seconds[0] +=
            std::reduce(spilling.stage_seconds.begin(), spilling.stage_seconds.end());
        if (has_failed_to_come(source)) {
            break;
        }
        run_sweep({.work = {sweep, run.work.target, spilled_window(source, window, sweep, file)},
                   .device = run.device,
                   .sink = run.sink,
                   .region = window},
                  result, progress);
        if (axis) {
            progress.frames_written = std::min(window.end(*axis), source.frames());
            progress.frames_published = run.sink.show(progress.frames_written);
        }
    }
}

void run_pass(const Pass& pass, const Plan& plan, const Source& source, Sink& sink,
              const Path& spill_folder, RunResult& result, Progress& progress) {
    const bool copies = is_copy(pass.sweep, plan.target);
    const SweepRun run{.work = {pass.sweep, plan.target, source},
                       .device = plan.device.get(),
                       .sink = sink,
                       .region =
                           covering(plan.region, pass.spill ? pass.spill->window : pass.sweep.task,
                                    copies ? pass.sweep.goal.info.shape : source.info.shape),
                       .spare_memory = plan.spare_memory};
    if (sink.is_selective()) {
        survey_sink(run.work, sink, run.region);
    }
    if (copies) {
        run_copy(pass.sweep, plan, source.scout, sink, run.region, result, progress);
    } else if (pass.spill) {
        run_spilled(run, *pass.spill, spill_folder, result, progress);
    } else {
        run_sweep(run, result, progress);
    }
}

int64_t bytes_to_read(const Plan& plan) {
    int64_t bytes = 0;
    for (const Pass& pass : plan.passes) {
        bytes += pass.sweep.goal.info.bytes() * (pass.spill ? 2 : 1);
    }
    return bytes;
}

} // namespace

RunResult run_plan(const Plan& plan, const Source& source, Sink& sink, const Path& spill_folder,
                   Progress& progress) {
    progress.done = 0;
    progress.total = source.info.open_ended || sink.is_selective() ? 0 : bytes_to_read(plan);
    progress.counts_frames = progress.counts_frames || frame_axis(source).has_value();
    RunResult result{.info = source.info};
    const auto finish_level = [&](size_t level) {
        ArrayInfo info = result.info;
        info.shape = level_shape(plan.target.pyramid, info.shape, level);
        // A chunk that was never placed would read as fill, in silence.
        if (!sink.is_selective() && result.placed_elements.at(level) != element_count(info.shape)) {
            fail("internal error: {} of the {} elements of level {} were written",
                 result.placed_elements.at(level), element_count(info.shape), level);
        }
        sink.finish_level(level, info);
    };
    if (plan.passes.empty() || !plan.passes[0].sweep.goal.stores) {
        finish_level(plan.passes.empty() ? 0 : plan.passes[0].sweep.goal.level);
    } else if (plan.passes[0].sweep.goal.level > 0) { // the coarser levels are left to copy
        finish_level(0);
    }
    for (const Pass& pass : plan.passes) {
        const SweepGoal& goal = pass.sweep.goal;
        const bool reads_source = goal.stores || (plan.target.copying && goal.level == 0);
        run_pass(pass, plan, reads_source ? source : sink.reopen(goal.level), sink, spill_folder,
                 result, progress);
        if (has_failed_to_come(source)) {
            break;
        }
        if (goal.stores) {
            result.info.shape = current_shape(source);
            result.info.growing_axis.reset();
            result.info.open_ended = false;
            finish_level(goal.level);
            if (source.info.growing_axis) { // the last need not wait for the pyramid
                progress.frames_published = sink.show(source.frames());
            }
        }
        if (goal.reduces) {
            finish_level(goal.level + 1);
        }
    }
    return result;
}

} // namespace dicer
