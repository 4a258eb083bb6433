#include "core/pipeline/schedule.h"
#include <algorithm>

namespace dicer {
namespace {

bool is_live(const Work& work) {
    return work.target.publish_every && work.sweep.goal.info.growing_axis;
}

} // namespace

bool is_wanted(const Work& work, Sink& sink, const Box& box) {
    const SweepGoal& goal = work.sweep.goal;
    return !sink.is_selective() || (goal.stores && sink.wants(goal.level, box)) ||
           (goal.reduces && sink.wants(goal.level + 1, reduction_boxes(work, box).second));
}

// They follow the source's blocks, unless that would split a pair that is to be reduced.
Tiling pieces_of(const Work& work, const Box& block) {
    const Sweep& sweep = work.sweep;
    Shape anchor = block.origin;
    for (size_t d = 0; d < anchor.size(); ++d) {
        const int64_t wanted = work.source.access.anchor[d];
        if (sweep.piece[d] < block.shape[d] && work.source.access.block[d] > 1) {
            anchor[d] = sweep.goal.reduces ? wanted - wanted % 2 : wanted;
        }
    }
    return {block, sweep.piece, sweep.goal.access.order, anchor};
}

Schedule::Schedule(const Work& work, Stages& stages, Sink& sink, const Box& region)
    : sweep_(work.sweep), target_(work.target), source_(work.source), stages_(stages), sink_(sink),
      slots_(sweep_.slots, is_live(work)), reduced_slots_(sweep_.slots, is_live(work)),
      batches_(sweep_.batches), tasks_(walk(region, sweep_.task)) {
    if (const auto axis = frame_axis(source_); axis && source_.info.growing_axis) {
        tally_.emplace(source_, region.origin[*axis]);
    }
}

Schedule::Cursor Schedule::walk(const Box& box, const Shape& tile) const {
    return {Tiling(box, tile, sweep_.walk, box.origin)};
}

Slot* Schedule::open_slot(SlotRing& ring, size_t level, const Box& box, const Shape& capacity) {
    const int64_t element_bytes = source_.info.type.bytes;
    Slot* slot = ring.take();
    slot->level = level;
    slot->box = box;
    slot->view = {stages_.attach(*slot, element_count(capacity) * element_bytes),
                  packed_strides(box.shape, element_bytes, sweep_.goal.access.order)};
    slot->users = 1;
    slot->is_whole = false;
    return slot;
}

void Schedule::release(Slot* slot) {
    if (--slot->users == 0) {
        (slot->level == sweep_.goal.level ? slots_ : reduced_slots_).give_back(slot);
    }
}

bool Schedule::find_group() {
    const Work work{sweep_, target_, source_};
    while (!group_ && !(groups_.done() && tasks_.done())) {
        if (!groups_.done()) {
            const Box group = groups_.take();
            group_ = is_wanted(work, sink_, group) ? std::optional(group) : std::nullopt;
        } else if (const Box task = tasks_.take(); is_wanted(work, sink_, task)) {
            groups_ = walk(task, sweep_.group);
        }
    }
    return group_.has_value();
}

bool Schedule::open_block() {
    const SweepGoal& goal = sweep_.goal;
    const bool new_group = blocks_.done();
    if (!slots_.has_free() || (new_group && !find_group()) ||
        (new_group && goal.reduces && !reduced_slots_.has_free())) {
        return false;
    }
    if (new_group) {
        const Box group = *std::exchange(group_, std::nullopt);
        blocks_ = walk(group, sweep_.block);
        if (goal.reduces) {
            const Shape& factors = target_.pyramid.factors[goal.level];
            reducing_ =
                open_slot(reduced_slots_, goal.level + 1,
                          {block_index(group.origin, factors), grid_shape(group.shape, factors)},
                          grid_shape(sweep_.group, factors));
        }
    }
    const Box block = blocks_.take();
    filling_ = open_slot(slots_, goal.level, block, sweep_.block);
    if (frame_axis(source_)) {
        const bool has_ended =
            element_count(intersection(block, whole(arrived_shape(source_))).shape) == 0;
        if (has_ended) {
            tasks_ = groups_ = blocks_ = {};
        }
        // If the stream ends in this block, all that came of its frame is then in the sink.
        filling_->is_whole = !has_ended && place_in_frame(source_, block.origin) > 0;
    }

    pieces_ = {pieces_of({sweep_, target_, source_}, block)};
    // On a device, one more step follows the reads, for the block as a whole.
    filling_->fills_left = pieces_.tiles.size() + (goal.on_device ? 1 : 0);
    if (goal.stores) {
        to_drain_.push_back(filling_);
        hold_frames(first_frame(*filling_));
    }
    if (goal.reduces) {
        reducing_->fills_left += goal.on_device ? 1 : pieces_.tiles.size();
        if (blocks_.done()) {
            to_drain_.push_back(reducing_);
        }
    }
    return true;
}

std::optional<Job> Schedule::next_read() {
    if (reading_ || (pieces_.done() && !open_block())) {
        return std::nullopt;
    }
    reading_ = source_.access.sequential;
    return Job{Job::Kind::read, filling_, reducing_, pieces_.take()};
}

void Schedule::list_chunks(const Slot& slot) {
    // Only now is it known how much of the slot a stream has filled.
    Shape shape = arrived_shape(source_);
    if (slot.level != sweep_.goal.level) {
        shape = reduced_shape(shape, target_.pyramid.factors[sweep_.goal.level],
                              target_.pyramid.round_down);
    }
    const Box filled = slot.is_whole ? slot.box : intersection(slot.box, whole(shape));
    const Grid& grid = target_.levels[slot.level];
    // Few chunks to a shard are not worth a list of their own.
    if (grid.shard.empty() || element_count(grid_shape(clamp_to(grid.shard, filled.shape),
                                                       grid.chunk)) < 2 * sweep_.batch_chunks) {
        chunks_.push_back({blocks_in(filled, grid.chunk)});
        return;
    }
    for (const Box& part : blocks_in(filled, grid.shard)) {
        chunks_.push_back({blocks_in(part, grid.chunk)});
    }
}

// The kernel lets one thread at a time write to a file, so successive batches take the first few
// shards in turn.
std::vector<Box> Schedule::take_chunks(size_t level) {
    std::vector<Box> boxes;
    if (chunks_.empty()) {
        return boxes;
    }
    Cursor& cursor = chunks_.front();
    while (!cursor.done() && std::ssize(boxes) < sweep_.batch_chunks) {
        if (Box box = cursor.take(); !sink_.is_selective() || sink_.wants(level, box)) {
            boxes.push_back(std::move(box));
        }
    }
    if (cursor.done()) {
        chunks_.pop_front();
    } else {
        std::rotate(chunks_.begin(), chunks_.begin() + 1,
                    chunks_.begin() + std::min<int64_t>(std::ssize(chunks_), 2 * sweep_.threads));
    }
    return boxes;
}

// Empty unless its frames are counted.
std::optional<int64_t> Schedule::first_frame(const Slot& slot) const {
    if (!tally_ || slot.level != sweep_.goal.level) {
        return std::nullopt;
    }
    return slot.box.origin[source_.info.growing_axis.value_or(0)];
}

void Schedule::hold_frames(std::optional<int64_t> first) {
    if (tally_ && first) {
        tally_->hold(*first);
    }
}

void Schedule::release_frames(std::optional<int64_t> first) {
    if (tally_ && first) {
        tally_->release(*first);
    }
}

std::optional<Job> Schedule::next_encode() {
    while (!to_drain_.empty() && to_drain_.front()->fills_left == 0 && to_drain_.front() != held_ &&
           batches_.has_free()) {
        Slot* slot = to_drain_.front();
        if (chunks_.empty()) {
            list_chunks(*slot);
        }
        Batch* batch = nullptr;
        if (std::vector<Box> boxes = take_chunks(slot->level); !boxes.empty()) {
            batch = batches_.take();
            batch->slot = slot;
            batch->encoded = false;
            batch->boxes = std::move(boxes);
            batch->frame = first_frame(*slot);
            hold_frames(batch->frame);
            ++slot->users;
            to_place_.push_back(batch);
        }
        if (chunks_.empty()) {
            to_drain_.pop_front();
            release_frames(first_frame(*slot));
            release(slot);
        }
        if (batch != nullptr) {
            return Job{.kind = Job::Kind::encode, .batch = batch};
        }
    }
    return std::nullopt;
}

// Later stages come first, so data leaves while it is in cache.
std::optional<Job> Schedule::next_after_reading() {
    std::optional<Job> job;
    if (!placing_ && !to_place_.empty() && to_place_.front()->encoded) {
        placing_ = true;
        job = {.kind = Job::Kind::place, .batch = to_place_.front()};
        to_place_.pop_front();
    } else if (!to_write_.empty()) {
        job = {.kind = Job::Kind::write, .batch = to_write_.front()};
        to_write_.pop_front();
    } else if (!to_reduce_.empty()) {
        job = std::move(to_reduce_.front());
        to_reduce_.pop_front();
    }
    return job;
}

std::optional<Job> Schedule::next(Jobs kinds) {
    std::optional<Job> job;
    if (kinds != Jobs::reads) {
        job = next_after_reading();
        // What is read one piece at a time must not stall.
        if (!job && kinds == Jobs::all && source_.access.sequential && sweep_.threads > 1) {
            job = next_read();
        }
        job = job ? job : next_encode();
    }
    if (!job && kinds != Jobs::all_but_reads) {
        job = next_read();
    }
    running_ += job ? 1 : 0;
    return job;
}

bool Schedule::can_read() const {
    const bool has_group = group_ || !groups_.done() || !tasks_.done();
    const bool can_open_group = has_group && (!sweep_.goal.reduces || reduced_slots_.has_free());
    return !reading_ && slots_.has_free() && (!blocks_.done() || can_open_group);
}

bool Schedule::has_filled() const {
    return !to_reduce_.empty() || (!to_drain_.empty() && to_drain_.front()->fills_left == 0);
}

void Schedule::note_read(const Box& part) {
    if (tally_) {
        tally_->note_read(part);
    }
}

Slot* Schedule::hold_unfilled() {
    const bool is_filling = reading_ || !pieces_.done();
    if (tally_ && is_filling && first_frame(*filling_) == tally_->written() &&
        tally_->received() > tally_->written()) {
        held_ = filling_;
    }
    return held_;
}

// Returns the reduction that follows, if any.
std::optional<Job> Schedule::complete_read(const Job& job) {
    reading_ = false;
    if (const auto axis = frame_axis(source_);
        axis && pieces_.done() && source_.frames() >= job.slot->box.end(*axis)) {
        job.slot->is_whole = true;
    }
    if (job.reduced != nullptr && !sweep_.goal.on_device) {
        return Job{Job::Kind::reduce, job.slot, job.reduced, job.piece};
    }
    if (--job.slot->fills_left == 1 && sweep_.goal.on_device) {
        return Job{Job::Kind::reduce, job.slot, job.reduced, job.slot->box};
    }
    return std::nullopt;
}

std::optional<Job> Schedule::complete(const Job& job, Jobs kinds) {
    switch (job.kind) {
    case Job::Kind::read:
        if (std::optional<Job> reduction = complete_read(job)) {
            if (kinds != Jobs::reads) {
                return reduction;
            }
            to_reduce_.push_back(std::move(*reduction));
        }
        break;
    case Job::Kind::reduce:
        if (job.reduced != nullptr) {
            --job.reduced->fills_left;
        }
        if (--job.slot->fills_left == 0 && !sweep_.goal.stores) {
            release(job.slot);
        }
        break;
    case Job::Kind::encode:
        job.batch->encoded = true;
        release(job.batch->slot);
        break;
    case Job::Kind::place:
        placing_ = false;
        to_write_.push_back(job.batch);
        break;
    case Job::Kind::write:
        release_frames(job.batch->frame);
        batches_.give_back(job.batch);
        break;
    }
    --running_;
    return std::nullopt;
}

bool Schedule::finished() const {
    return running_ == 0 && !group_ && tasks_.done() && groups_.done() && blocks_.done() &&
           pieces_.done() && to_reduce_.empty() && to_drain_.empty() && to_place_.empty() &&
           to_write_.empty();
}

} // namespace dicer
