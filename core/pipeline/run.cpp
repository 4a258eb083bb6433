#include "core/pipeline/run.h"

#include "core/pipeline/adaptors.h"
#include "core/pipeline/copy/copy_pass.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/schedule.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <numeric>

namespace dicer {
namespace {

void run_job(const Job& job, Reader& reader, Lane& lane, Sink& sink) {
    switch (job.kind) {
    case Job::Kind::read:
        reader.read(job.piece, job.slot->view.from(job.piece.origin, job.slot->box.origin));
        break;
    case Job::Kind::reduce:
        lane.reduce(job.piece, *job.slot, job.reduced);
        break;
    case Job::Kind::encode:
        lane.encode(*job.batch);
        break;
    case Job::Kind::place:
        for (EncodedChunk& chunk : job.batch->chunks) {
            chunk.write = sink.place(chunk.id, chunk.bytes);
        }
        break;
    case Job::Kind::write:
        for (const EncodedChunk& chunk : job.batch->chunks) {
            if (chunk.write) {
                chunk.write(chunk.bytes);
            }
        }
        job.batch->chunks.clear();
        break;
    }
}

// Runs one sweep's jobs on its threads.
class Crew {
public:
    Crew(const Work& work, const Device* device, Sink& sink, const Box& region, RunResult& result,
         Progress& progress)
        : sweep_(work.sweep), source_(work.source), sink_(sink),
          stages_(device != nullptr ? device->stages(work) : cpu_stages(work)),
          schedule_(work, *stages_, sink, region), result_(result), progress_(progress) {}

    void run() {
        run_on_threads(sweep_.threads, [&] {
            std::unique_ptr<Lane> lane;
            std::unique_ptr<Reader> reader;
            try {
                lane = stages_->open_lane();
                reader = source_.open(*lane);
                for (auto job = next_job({}, 0); job;) {
                    const auto start = std::chrono::steady_clock::now();
                    run_job(*job, *reader, *lane, sink_);
                    job = next_job(job, seconds_since(start));
                }
            } catch (...) {
                const std::scoped_lock lock(mutex_);
                stop();
                throw;
            }
        });
    }

private:
    void stop() {
        stopped_ = true;
        changed_.notify_all();
    }

    // Hands in the last job, and waits for another. Empty when there is no more to do.
    std::optional<Job> next_job(const std::optional<Job>& last, double seconds) {
        std::unique_lock lock(mutex_);
        auto start = std::chrono::steady_clock::now();
        std::optional<Job> job;
        try {
            if (last && !stopped_) {
                record(*last, seconds);
                job = schedule_.complete(*last);
            }
            while (!stopped_ && !job && !(job = schedule_.next())) {
                if (schedule_.finished()) {
                    stop();
                    break;
                }
                result_.serial_seconds += seconds_since(start);
                changed_.wait(lock);
                start = std::chrono::steady_clock::now();
            }
        } catch (...) {
            stop(); // before another thread can see the schedule half changed
            throw;
        }
        result_.serial_seconds += seconds_since(start);
        lock.unlock();
        changed_.notify_one(); // who, on finding work, wakes the next
        return job;
    }

    void record(const Job& job, double seconds) {
        result_.stage_seconds.at(static_cast<size_t>(job.kind)) += seconds;
        if (job.kind == Job::Kind::read) {
            progress_.done += element_count(job.piece.shape) * source_.info.type.bytes;
            result_.serial_seconds += source_.access.sequential ? seconds : 0;
        } else if (job.kind == Job::Kind::place) {
            result_.serial_seconds += seconds;
            for (const EncodedChunk& chunk : job.batch->chunks) {
                result_.stored_bytes += std::ssize(chunk.bytes);
                result_.placed_elements.at(chunk.id.level) +=
                    chunk.id.field == 0 ? element_count(chunk.id.box.shape) : 0;
            }
        }
    }

    const Sweep& sweep_;
    const Source& source_;
    Sink& sink_;
    std::unique_ptr<Stages> stages_;
    Schedule schedule_;
    RunResult& result_;
    Progress& progress_;
    std::mutex mutex_;
    std::condition_variable changed_;
    bool stopped_ = false;
};

class SpillSink : public Sink {
public:
    SpillSink(const File& file, const Layout& layout) : file_(file), layout_(layout) {}

    Write place(const ChunkId& id, ConstBytes /*encoded*/) override {
        return [this, offset = offset_of(id.box.origin, layout_)](ConstBytes tile) {
            file_.write_at(offset, tile);
        };
    }

private:
    const File& file_;
    const Layout& layout_;
};

// Presents a spill file as the whole source, of which only `window` may be read.
Source spilled_window(const Source& source, const Box& window, const Sweep& sweep,
                      const std::shared_ptr<const File>& file, const Layout& layout) {
    Source spilled = source;
    spilled.access = sweep.goal.access;
    spilled.access.anchor = window.origin;
    spilled.open = [=, flat = flat_source(source.info, reading_from(file), layout, false)](
                       ElementKernels& kernels) {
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

void run_pass(const Pass& pass, const Plan& plan, const Source& source, Sink& sink,
              const Path& spill_folder, RunResult& result, Progress& progress) {
    const bool copies = is_copy(pass.sweep, plan.target);
    const Box all = covering(plan.region, pass.spill ? pass.spill->window : pass.sweep.task,
                             copies ? pass.sweep.goal.info.shape : source.info.shape);
    if (sink.is_selective()) {
        survey_sink({pass.sweep, plan.target, source}, sink, all);
    }
    if (copies) {
        run_copy(pass.sweep, plan, sink, all, result, progress);
        return;
    }
    if (!pass.spill) {
        Crew({pass.sweep, plan.target, source}, plan.device.get(), sink, all, result, progress)
            .run();
        return;
    }
    const Spill& spill = *pass.spill;
    const auto file = std::make_shared<const File>(File::temporary(spill_folder));
    const Layout layout = tiled_layout(spill.window, spill.target.levels[0].chunk,
                                       source.info.type.bytes, source.access.order, 0);
    const AxisOrder& walk = source.access.sequential ? source.access.order : pass.sweep.walk;
    for (const Box& window : Tiling(all, spill.window, walk, all.origin)) {
        if (element_count(intersection(window, whole(current_shape(source))).shape) == 0) {
            break;
        }
        if (!is_wanted({pass.sweep, plan.target, source}, sink, window)) {
            continue;
        }
        SpillSink to_file(*file, layout);
        RunResult spilling;
        Crew({spill.sweep, spill.target, cropped(source, window)}, nullptr, to_file,
             whole(window.shape), spilling, progress)
            .run();
        result.stage_seconds[0] +=
            std::reduce(spilling.stage_seconds.begin(), spilling.stage_seconds.end());
        Crew({pass.sweep, plan.target, spilled_window(source, window, pass.sweep, file, layout)},
             plan.device.get(), sink, window, result, progress)
            .run();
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
        if (goal.stores) {
            result.info.shape = current_shape(source);
            result.info.growing_axis.reset();
            result.info.open_ended = false;
            finish_level(goal.level);
        }
        if (goal.reduces) {
            finish_level(goal.level + 1);
        }
    }
    return result;
}

} // namespace dicer
