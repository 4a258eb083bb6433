#include "core/pipeline/showing.h"

#include "core/pipeline/share.h"
#include "core/system/resources.h"

#include <algorithm>

namespace dicer {
namespace {

// Of the time that a frame may take to appear; the rest is for writing and syncing it.
constexpr double waiting_share = 0.7;
// Where nobody waits, a sink still gets the chance to report a write that failed behind its back.
constexpr double unwatched_seconds = 0.25;
// There, drafts only save a slow stream's frames from a kill, and get a tenth of one thread.
constexpr double least_seconds_between_drafts = 1;
constexpr double seconds_per_drafting_second = 10;
constexpr double longest_tick_seconds = 0.05;

} // namespace

ShowingPace::ShowingPace(const Target& target, size_t axis, int64_t first)
    : patience_(target.publish_every ? waiting_share * *target.publish_every : unwatched_seconds),
      shown_(first) {
    if (target.publish_every) {
        file_depth_ = file_shape(target.levels[0])[axis];
    }
}

std::chrono::duration<double> ShowingPace::tick() const {
    return std::chrono::duration<double>(std::min(longest_tick_seconds, patience_ / 8));
}

bool ShowingPace::is_due(int64_t received) {
    if (received > shown_ && !waiting_since_) {
        waiting_since_ = std::chrono::steady_clock::now();
    }
    return waiting_since_ && seconds_since(*waiting_since_) >= patience_;
}

bool ShowingPace::wants_draft() const {
    const double pause =
        std::max(least_seconds_between_drafts, seconds_per_drafting_second * drafting_seconds_);
    return file_depth_ || (waiting_since_ && seconds_since(*waiting_since_) >= pause);
}

int64_t ShowingPace::in_whole_files(int64_t written) const {
    return file_depth_ ? written - written % *file_depth_ : 0;
}

bool ShowingPace::advance_to(int64_t frames) {
    if (frames <= shown_) {
        return false;
    }
    shown_ = frames;
    waiting_since_.reset();
    return true;
}

void draft_chunks(const Work& work, Slot& slot, int64_t frames, Sink& sink) {
    Shape arrived = work.source.info.shape;
    arrived[work.source.info.growing_axis.value_or(0)] = frames;
    const Tiling chunks =
        blocks_in(intersection(slot.box, whole(arrived)), work.target.levels[0].chunk);
    // A device has not seen the slot yet.
    const auto stages = cpu_stages(work);
    const auto lane = stages->open_lane();
    Batch batch{.slot = &slot};
    for (const Box& box : chunks) {
        batch.boxes = {box};
        batch.chunks.clear();
        lane->encode(batch);
        sink.draft(batch.chunks[0].id, batch.chunks[0].bytes);
    }
}

} // namespace dicer
