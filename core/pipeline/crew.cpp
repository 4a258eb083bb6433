#include "core/pipeline/crew.h"

#include "core/pipeline/cut_frame.h"
#include "core/pipeline/fetching_ahead.h"
#include "core/pipeline/schedule.h"
#include "core/pipeline/showing.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

namespace dicer {
namespace {

void run_job(const Job& job, Reader* reader, Lane& lane, Sink& sink) {
    switch (job.kind) {
    case Job::Kind::read:
        reader->read(job.piece, job.slot->view.from(job.piece.origin, job.slot->box.origin));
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

// The workers take any job. A stream has two more threads, which mostly wait: one only reads, so
// that a camera never waits for a write, and one shows the frames, so that they need not wait for
// the camera.
class Crew {
public:
    Crew(const SweepRun& run, RunResult& result, Progress& progress)
        : run_(run), sweep_(run.work.sweep),
          source_(fetching_ahead(run.work, run.sink, run.region, run.spare_memory)),
          axis_(frame_axis(source_)),
          stages_(run.device != nullptr ? run.device->stages(run.work) : cpu_stages(run.work)),
          schedule_(run.work, *stages_, run.sink, run.region), result_(result),
          progress_(progress) {}

    // Returns how many elements the sink has of a frame that the stream ended in.
    int64_t run() {
        const bool shows = schedule_.tally() != nullptr && !run_.spilled_from;
        std::atomic<int> started = 0;
        run_on_threads(sweep_.threads + (axis_ ? 1 : 0) + (shows ? 1 : 0), [&] {
            try {
                if (const int number = started++; axis_ && number == 0) {
                    read_stream();
                } else if (shows && number == 1) {
                    show_frames();
                } else {
                    work();
                }
            } catch (...) {
                give_up();
                throw;
            }
        });
        discount_cut_frame();
        return stored_of_cut_;
    }

private:
    // What a level has had of the last frame that any of its chunks began in.
    struct LastPlaced {
        int64_t frame = 0;
        int64_t elements = 0;
        int64_t bytes = 0;
    };

    void work() {
        const auto lane = stages_->open_lane();
        const auto reader = axis_ ? nullptr : source_.open(*lane);
        const Jobs kinds = axis_ ? Jobs::all_but_reads : Jobs::all;
        for (auto job = next_job(kinds, {}, 0); job;) {
            const auto start = std::chrono::steady_clock::now();
            run_job(*job, reader.get(), *lane, run_.sink);
            job = next_job(kinds, job, seconds_since(start));
        }
    }

    void read_stream() {
        // Not a device's kernels: drafts and a cut frame are taken from the host's memory.
        const auto reader = source_.open(host_kernels());
        for (auto job = next_job(Jobs::reads, {}, 0); job;) {
            const auto start = std::chrono::steady_clock::now();
            read_as_it_comes(*reader, job->piece, *job->slot);
            job = next_job(Jobs::reads, job, seconds_since(start));
        }
    }

    // No read waits for more than the next frame, so each counts as soon as it is whole.
    void read_as_it_comes(Reader& reader, const Box& piece, const Slot& slot) {
        const size_t axis = axis_.value_or(0);
        for (Box part = piece; part.origin[axis] < piece.end(axis) && !has_ended_;) {
            const int64_t left = piece.end(axis) - part.origin[axis];
            const int64_t ready = left > 1 && source_.frames_ready ? source_.frames_ready() : 0;
            part.shape[axis] = std::clamp<int64_t>(ready - part.origin[axis], 1, left);
            reader.read(part, slot.view.from(part.origin, slot.box.origin));
            has_ended_ = source_.frames() < part.end(axis);
            if (has_ended_) {
                note_cut(slot, part);
            }
            const std::scoped_lock lock(mutex_);
            schedule_.note_read(part);
            count_frames();
            part.origin[axis] = part.end(axis);
        }
    }

    void note_cut(const Slot& slot, const Box& last_read) {
        if (const int64_t before = place_in_frame(source_, slot.box.origin); before > 0) {
            stored_of_cut_ = before + element_count(slot.box.shape);
        } else {
            return_cut_frame(source_, slot, last_read);
        }
    }

    void show_frames() {
        const size_t axis = axis_.value_or(0);
        const FrameTally& tally = *schedule_.tally();
        ShowingPace pace(run_.work.target, axis, run_.region.origin[axis]);
        std::unique_lock lock(mutex_);
        while (!stopping_.wait_for(lock, pace.tick(), [&] { return stopped_; })) {
            int64_t frames = pace.in_whole_files(tally.written());
            Slot* unfilled = nullptr;
            if (pace.is_due(tally.received())) {
                unfilled = pace.wants_draft() ? schedule_.hold_unfilled() : nullptr;
                frames = unfilled != nullptr ? tally.received() : tally.written();
            }
            if (pace.advance_to(frames)) {
                lock.unlock();
                if (unfilled != nullptr) {
                    const auto start = std::chrono::steady_clock::now();
                    draft_chunks(run_.work, *unfilled, frames, run_.sink);
                    pace.note_draft(seconds_since(start));
                }
                const int64_t shown = run_.sink.show(frames);
                lock.lock();
                progress_.frames_written = std::max<int64_t>(progress_.frames_written, shown);
                progress_.frames_published = shown;
            }
            if (unfilled != nullptr) {
                schedule_.let_go();
                changed_.notify_one();
            }
        }
    }

    void stop() {
        stopped_ = true;
        changed_.notify_all();
        slot_freed_.notify_all();
        stopping_.notify_all();
    }

    void give_up() {
        {
            const std::scoped_lock lock(mutex_);
            stop();
        }
        if (source_.stop_waiting) {
            source_.stop_waiting();
        }
    }

    // Hands in the last job, and waits for another. Empty when there is no more to do.
    std::optional<Job> next_job(Jobs kinds, const std::optional<Job>& last, double seconds) {
        std::unique_lock lock(mutex_);
        auto start = std::chrono::steady_clock::now();
        std::optional<Job> job;
        try {
            if (last && !stopped_) {
                record(*last, seconds);
                job = schedule_.complete(*last, kinds);
                count_frames();
            }
            while (!stopped_ && !job && !(job = schedule_.next(kinds))) {
                if (schedule_.finished()) {
                    stop();
                    break;
                }
                result_.serial_seconds += seconds_since(start);
                wake_others(kinds, false);
                (kinds == Jobs::reads ? slot_freed_ : changed_).wait(lock);
                start = std::chrono::steady_clock::now();
            }
        } catch (...) {
            stop(); // before another thread can see the schedule half changed
            throw;
        }
        result_.serial_seconds += seconds_since(start);
        wake_others(kinds, job.has_value());
        return job;
    }

    // Each worker that finds a job wakes the next.
    void wake_others(Jobs own, bool has_job) {
        if (own == Jobs::reads ? schedule_.has_filled() : has_job) {
            changed_.notify_one();
        }
        if (own == Jobs::all_but_reads && schedule_.can_read()) {
            slot_freed_.notify_one();
        }
    }

    void count_frames() {
        const FrameTally* tally = schedule_.tally();
        if (tally == nullptr) {
            return;
        }
        progress_.frames_received = run_.spilled_from.value_or(0) + tally->received();
        if (!run_.spilled_from) {
            progress_.frames_written =
                std::max<int64_t>(progress_.frames_written, tally->written());
        }
    }

    void record(const Job& job, double seconds) {
        result_.stage_seconds.at(static_cast<size_t>(job.kind)) += seconds;
        if (job.kind == Job::Kind::read) {
            const Box came =
                axis_ ? intersection(job.piece, whole(current_shape(source_))) : job.piece;
            progress_.done += element_count(came.shape) * source_.info.type.bytes;
            result_.serial_seconds += source_.access.sequential ? seconds : 0;
        } else if (job.kind == Job::Kind::place) {
            result_.serial_seconds += seconds;
            std::ranges::for_each(job.batch->chunks, [&](const auto& chunk) { record(chunk); });
        }
    }

    void record(const EncodedChunk& chunk) {
        const int64_t elements = chunk.id.field == 0 ? element_count(chunk.id.box.shape) : 0;
        result_.stored_bytes += std::ssize(chunk.bytes);
        result_.placed_elements.at(chunk.id.level) += elements;
        if (sweep_.goal.parts_frames) {
            const int64_t frame = chunk.id.box.origin[axis_.value_or(0)];
            LastPlaced& last = last_placed_[chunk.id.level];
            last = frame == last.frame ? last : LastPlaced{.frame = frame};
            last.elements += elements;
            last.bytes += std::ssize(chunk.bytes);
        }
    }

    // The sink is going to remove it. Of a level that halves them, frames are never parted.
    void discount_cut_frame() {
        for (const auto& [level, last] : last_placed_) {
            if (last.frame >= source_.frames()) {
                result_.placed_elements.at(level) -= last.elements;
                result_.stored_bytes -= last.bytes;
            }
        }
    }

    const SweepRun& run_;
    const Sweep& sweep_;
    const Source source_;
    std::optional<size_t> axis_; // of a stream's frames
    std::unique_ptr<Stages> stages_;
    Schedule schedule_;
    RunResult& result_;
    Progress& progress_;
    std::map<size_t, LastPlaced> last_placed_;

    // Only for the thread that reads a stream.
    bool has_ended_ = false;
    int64_t stored_of_cut_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::condition_variable slot_freed_;
    std::condition_variable stopping_;
    bool stopped_ = false;
};

} // namespace

void run_sweep(const SweepRun& run, RunResult& result, Progress& progress) {
    const int64_t stored_of_cut = Crew(run, result, progress).run();
    // The crew's slots are gone, which makes room for this.
    return_cut_frame(run.work.source, run.sink, stored_of_cut, run.work.sweep.block);
}

} // namespace dicer
