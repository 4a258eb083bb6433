#include "core/pipeline/sweep_plan.h"

#include "core/codec/encode.h"
#include "core/system/resources.h"

#include <algorithm>
#include <numeric>

namespace dicer {
namespace {

constexpr int64_t piece_bytes = 512 * KiB; // about a core's own cache
constexpr int64_t batch_bytes = 256 * KiB;
constexpr int64_t most_batch_chunks = 256;
// A GPU encodes 128 KiB with one group of threads, and has room for hundreds of those at once.
constexpr int64_t least_device_batch_bytes = 8 * MiB;
constexpr int64_t most_device_batch_bytes = 32 * MiB;
constexpr int64_t most_device_batch_chunks = 1024;
constexpr int64_t least_block_bytes = 2 * MiB;
// Past this a block leaves the shared cache, so growing it must gain much more.
constexpr int64_t cached_block_bytes = 32 * MiB;
// What a stream may be read ahead of its encoding, for the moments in which that waits for a disk.
// A live one is a camera's, which cannot wait; the others have a share of this.
constexpr int64_t frames_ahead = 64;
constexpr int64_t least_bytes_ahead = 16 * MiB;
constexpr int64_t most_bytes_ahead = 256 * MiB;
constexpr int64_t unhurried_share = 4;
constexpr int64_t most_slots_ahead = 1024;
// An open shard's index entry for each chunk, and its bookkeeping.
constexpr int64_t index_entry_bytes = 16;
constexpr int64_t open_shard_bytes = KiB;
constexpr int64_t live_open_slabs = 4;

Shape factors_of(const SweepGoal& goal, const Target& target) {
    return goal.reduces ? target.pyramid.factors[goal.level] : Shape(goal.info.rank(), 1);
}

int64_t array_count(const Target& target) {
    return std::max<int64_t>(1, std::ssize(target.fields));
}

double read_cost(const SweepGoal& goal, const Shape& block) {
    double cost = 1;
    for (size_t d = 0; d < block.size(); ++d) {
        cost *= rereading(goal, d, block[d]);
    }
    const AxisOrder& order = goal.access.order;
    const Shape run = common_run(block, 1, packed_strides(goal.info.shape, 1, order),
                                 packed_strides(block, 1, order));
    return cost * (1 + static_cast<double>(goal.access.seek_bytes) /
                           static_cast<double>(element_count(run) * goal.info.type.bytes));
}

int64_t index_bytes(const Sweep& sweep, const Grid& grid, const Shape& factors) {
    if (grid.shard.empty()) {
        return 0;
    }
    const SweepGoal& goal = sweep.goal;
    Shape open = grid_shape(sweep.task, factors);
    if (goal.access.sequential) {
        std::ranges::transform(open, grid.shard, open.begin(), std::ranges::max);
        open = as_slab(open, grid_shape(goal.info.shape, factors), goal.access.order);
    }
    // Each thread may still be writing to a shard of an earlier task.
    const int64_t shards = element_count(grid_shape(open, grid.shard)) + sweep.batches;
    return checked_product(
        std::min(shards, element_count(grid_shape(goal.info.shape, grid.shard))),
        open_shard_bytes + index_entry_bytes * element_count(grid_shape(grid.shard, grid.chunk)));
}

int64_t memory_of(const Sweep& sweep, const Target& target) {
    const SweepGoal& goal = sweep.goal;
    const int64_t element_bytes = goal.info.type.bytes;
    const size_t first = goal.stores ? goal.level : goal.level + 1;
    const int64_t chunk_bytes = element_count(target.levels[first].chunk) * element_bytes;
    const int64_t encoding = encoder_bytes(target.codec, chunk_bytes);
    const int64_t per_thread =
        thread_bytes + goal.access.reader_bytes + chunk_bytes +
        (target.fields.empty() ? encoding : chunk_bytes + std::ssize(target.fields) * encoding);
    int64_t per_slot = element_count(sweep.block) * element_bytes;
    if (goal.reduces) {
        per_slot +=
            element_count(grid_shape(sweep.group, factors_of(goal, target))) * element_bytes;
    }
    // A chunk's coordinates and its pending write go with it.
    const int64_t per_chunk =
        batch_bytes_per_chunk(goal, target, first) + KiB * array_count(target);
    // Pinned memory for a batch on its way down, and for what readers send up.
    const int64_t pinned =
        goal.on_device ? sweep.batch_chunks * per_chunk + exchange_bytes(sweep) : 0;
    // A stream has a thread that reads, and another that encodes drafts.
    const int64_t reading = goal.access.sequential ? thread_bytes : 0;
    const int64_t drafting = goal.access.sequential && goal.info.growing_axis
                                 ? per_thread + sweep.batch_chunks * per_chunk
                                 : 0;
    return process_bytes + goal.access.shared_bytes + sweep.threads * (per_thread + pinned) +
           reading + drafting + sweep.slots * per_slot +
           sweep.batches * sweep.batch_chunks * per_chunk + open_index_bytes(sweep, target);
}

// Fills in all that follows from the block.
Sweep with_block(Sweep sweep, const Target& target, const Shape& block) {
    const SweepGoal& goal = sweep.goal;
    const Shape& shape = goal.info.shape;
    const Shape factors = factors_of(goal, target);
    sweep.block = walkable(clamp_to(block, shape), goal, target);
    sweep.group = sweep.block;
    if (goal.reduces) {
        const Shape reduced_chunk = scaled(target.levels[goal.level + 1].chunk, factors);
        sweep.group = walkable(common_multiple(sweep.block, reduced_chunk, shape), goal, target);
    }
    sweep.task = sweep.group;
    if (!goal.access.sequential && !target.levels[goal.level].shard.empty()) {
        if (goal.stores) {
            sweep.task = common_multiple(sweep.task, target.levels[goal.level].shard, shape);
        }
        if (goal.reduces) {
            const Shape reduced_shard = scaled(target.levels[goal.level + 1].shard, factors);
            sweep.task = common_multiple(sweep.task, reduced_shard, shape);
        }
    }
    const int64_t read_bytes = std::max(piece_bytes, 2 * goal.access.seek_bytes);
    sweep.piece = grown(common_multiple(goal.access.block, factors, sweep.block), sweep.block,
                        goal.access.order, read_bytes / goal.info.type.bytes);
    if (goal.access.sequential) {
        sweep.piece = as_slab(sweep.piece, sweep.block, goal.access.order);
    }
    sweep.cost = read_cost(goal, sweep.block);
    sweep.memory = memory_of(sweep, target);
    return sweep;
}

int64_t block_bytes(const Sweep& sweep) {
    return element_count(sweep.block) * sweep.goal.info.type.bytes;
}

// A thread has about four batches' worth of buffers, and the slots need as much again.
int64_t device_batch_bytes(int threads, int64_t memory) {
    return std::clamp(memory / (16 * int64_t{threads}), least_device_batch_bytes,
                      most_device_batch_bytes);
}

// The best way to lengthen the block along one axis, if any pays for its memory.
std::optional<Sweep> widened(const Sweep& sweep, const Target& target, int64_t memory) {
    const SweepGoal& goal = sweep.goal;
    const Shape aligned = common_multiple(sweep.block, goal.access.block, goal.info.shape);
    // A batch comes from one block.
    const int64_t least_bytes =
        goal.on_device ? device_batch_bytes(sweep.threads, memory) : least_block_bytes;
    // A stream's chunks are stored as soon as they are whole, unless a device needs large batches.
    const bool is_prompt = target.publish_every || (goal.access.sequential && !goal.on_device);
    std::optional<Sweep> best;
    double best_gain = 0;
    for (size_t i = sweep.walk.size(); i-- > 0;) {
        const size_t d = sweep.walk[i];
        if (d == goal.info.growing_axis && is_prompt) {
            continue;
        }
        for (const int64_t extent : {2 * sweep.block[d], aligned[d]}) {
            Shape block = sweep.block;
            block[d] = extent;
            const Sweep wider = with_block(sweep, target, block);
            if (wider.block == sweep.block || wider.memory > memory) {
                continue;
            }
            const double doublings = std::log2(static_cast<double>(block_bytes(wider)) /
                                               static_cast<double>(block_bytes(sweep)));
            const double gain = std::log2(sweep.cost / wider.cost) / doublings;
            const double enough = block_bytes(wider) <= least_bytes          ? 0
                                  : block_bytes(wider) <= cached_block_bytes ? 0.03
                                                                             : 0.3;
            if (gain >= enough && (!best || gain > best_gain)) {
                best = wider;
                best_gain = gain;
            }
        }
    }
    return best;
}

int64_t slots_ahead(const Sweep& sweep, const Target& target) {
    const ArrayInfo& info = sweep.goal.info;
    const int64_t frame_bytes = info.bytes() / info.shape[info.growing_axis.value_or(0)];
    const int64_t bytes =
        std::max(least_bytes_ahead,
                 frames_ahead * std::min(frame_bytes, most_bytes_ahead / frames_ahead)) /
        (target.publish_every ? 1 : unhurried_share);
    return std::min(most_slots_ahead, ceil_div(bytes, block_bytes(sweep)));
}

// Adds slots and batches, as memory allows, until every thread finds work while others finish.
void deepen_ring(Sweep& sweep, const Target& target, int64_t memory) {
    const SweepGoal& goal = sweep.goal;
    const int64_t blocks = element_count(grid_shape(goal.info.shape, sweep.block));
    const int64_t chunks = element_count(grid_shape(sweep.block, target.levels[goal.level].chunk));
    const int64_t pieces = element_count(grid_shape(sweep.block, sweep.piece));
    const int64_t jobs = std::min(pieces, ceil_div(chunks, sweep.batch_chunks));
    const auto raise = [&](int Sweep::*count, int64_t wanted) {
        for (Sweep deeper = sweep; deeper.*count < wanted;) {
            ++(deeper.*count);
            deeper.memory = memory_of(deeper, target);
            if (deeper.memory > memory) {
                return;
            }
            sweep = deeper;
        }
    };
    raise(&Sweep::slots, std::min(blocks, 1 + ceil_div(sweep.threads, jobs)));
    raise(&Sweep::batches, 2 * sweep.threads + 2);
    if (goal.access.sequential && goal.info.bytes() > 0) {
        raise(&Sweep::slots, std::min(blocks, 1 + slots_ahead(sweep, target)));
    }
}

} // namespace

double rereading(const SweepGoal& goal, size_t axis, int64_t extent) {
    const int64_t block = goal.access.block[axis];
    const int64_t shared = std::gcd(std::gcd(extent, block), goal.access.anchor[axis]);
    const auto overlap = static_cast<double>(extent + block - shared) / static_cast<double>(extent);
    const auto reads = static_cast<double>(ceil_div(goal.info.shape[axis], extent));
    return std::max(1.0, std::min(overlap, reads));
}

Shape walkable(Shape block, const SweepGoal& goal, const Target& target) {
    const Shape shape = clamp_to(goal.info.shape, goal.info.shape);
    const AxisOrder& stored = goal.access.order;
    if (goal.access.sequential) {
        // Where the two orders part, only a whole slab serves both.
        bool parted = false;
        for (size_t i = 0; i < stored.size(); ++i) {
            parted = parted || (target.in_order && stored[i] != i);
            // Unless the sink can take it back, a frame is stored only once all of it has come.
            const bool is_in_frame = goal.info.growing_axis && stored[i] != goal.info.growing_axis;
            if (parted || (is_in_frame && !goal.parts_frames)) {
                block[stored[i]] = shape[stored[i]];
            }
        }
        block = as_slab(block, shape, stored);
    }
    return target.in_order ? as_slab(block, shape, c_order(shape.size())) : block;
}

int64_t exchange_bytes(const Sweep& sweep) {
    return 4 * MiB + 2 * sweep.goal.access.reader_bytes +
           10 * element_count(sweep.piece) * sweep.goal.info.type.bytes;
}

int64_t open_index_bytes(const Sweep& sweep, const Target& target) {
    const SweepGoal& goal = sweep.goal;
    const Shape same(goal.info.rank(), 1);
    // A shard that was shown unfinished stays open for a while after its last chunk.
    const int64_t slabs = target.publish_every && goal.info.growing_axis ? live_open_slabs : 1;
    const int64_t stored =
        goal.stores ? slabs * index_bytes(sweep, target.levels[goal.level], same) : 0;
    const int64_t reduced =
        goal.reduces ? index_bytes(sweep, target.levels[goal.level + 1], factors_of(goal, target))
                     : 0;
    return (stored + reduced) * array_count(target);
}

int64_t batch_bytes_per_chunk(const SweepGoal& goal, const Target& target, size_t level) {
    const int64_t elements = element_count(target.levels[level].chunk);
    int64_t bytes = target.fields.empty() ? encoded_bound(elements * goal.info.type.bytes) : 0;
    for (const Field& field : target.fields) {
        bytes += encoded_bound(elements * field.bytes);
    }
    return bytes;
}

Sweep plan_sweep(const SweepGoal& goal, const Target& target, int threads, int64_t memory) {
    const int64_t per_chunk = batch_bytes_per_chunk(goal, target, goal.level);
    Sweep sweep{.goal = goal,
                .walk = target.in_order ? c_order(goal.info.rank()) : goal.access.order,
                .threads = threads,
                .batches = threads,
                .batch_chunks =
                    goal.on_device
                        ? std::clamp<int64_t>(device_batch_bytes(threads, memory) / per_chunk, 1,
                                              most_device_batch_chunks)
                        : std::clamp<int64_t>(batch_bytes / per_chunk, 1, most_batch_chunks)};
    sweep = with_block(sweep, target,
                       common_multiple(target.levels[goal.level].chunk, factors_of(goal, target),
                                       goal.info.shape));
    while (auto wider = widened(sweep, target, memory)) {
        sweep = std::move(*wider);
    }
    deepen_ring(sweep, target, memory);
    return sweep;
}

} // namespace dicer
