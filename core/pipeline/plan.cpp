#include "core/pipeline/plan.h"

#include "core/codec/decode.h"
#include "core/pipeline/copy/copy_pass.h"
#include "core/pipeline/copy/copying.h"
#include "core/pipeline/flat_io.h"
#include "core/system/lookahead.h"

#include <algorithm>

namespace dicer {
namespace {

// In the units of `Sweep::cost`: writing a spill file, and all that happens after a read.
constexpr double spill_cost = 2;
constexpr double encoding_cost = 2;
constexpr int64_t spill_block_bytes = 16 * MiB;
constexpr int64_t spill_tile_bytes = 256 * KiB;
constexpr int64_t least_window_bytes = 256 * MiB;
constexpr int64_t most_whole_frame_bytes = 32 * MiB;
constexpr int64_t least_whole_frames_in_memory = 8;

int64_t memory_of(const Pass& pass) {
    return std::max(pass.sweep.memory, pass.spill ? pass.spill->sweep.memory : 0);
}

// Where a block that is cheap to read meets a block that is cheap to write.
Shape spill_tile(const SweepGoal& goal, const Target& target) {
    const Shape& shape = goal.info.shape;
    const int64_t elements = spill_block_bytes / goal.info.type.bytes;
    const Shape read = grown(goal.access.block, shape, goal.access.order, elements);
    Shape written = target.levels[goal.level].chunk;
    if (target.in_order) {
        written = grown(written, shape, c_order(shape.size()), elements);
    }
    return grown(Shape(shape.size(), 1), clamp_to(written, read), goal.access.order,
                 spill_tile_bytes / goal.info.type.bytes);
}

Shape spill_window(const SweepGoal& goal, const Target& target, const Sweep& sweep) {
    const Shape& shape = goal.info.shape;
    Shape window = goal.access.sequential ? sweep.group : sweep.task;
    for (size_t d = 0; d < shape.size(); ++d) {
        while (rereading(goal, d, window[d]) > 1.25) {
            window[d] *= 2;
        }
    }
    window = walkable(clamp_to(window, shape), goal, target);
    const AxisOrder& order = goal.access.sequential ? goal.access.order : sweep.walk;
    if (target.publish_every && goal.info.growing_axis) { // frames are shown after each window
        return window;
    }
    window = grown(window, shape, order, least_window_bytes / goal.info.type.bytes);
    return walkable(window, goal, target);
}

Pass spilled_pass(SweepGoal goal, const Target& target, int threads, int64_t memory) {
    goal.parts_frames = false;
    const Shape tile = spill_tile(goal, target);
    const int64_t element_bytes = goal.info.type.bytes;
    SweepGoal reading = goal;
    reading.access =
        flat_access(goal.info.shape, element_bytes,
                    tiled_layout(goal.info.shape, tile, element_bytes, goal.access.order, 0));
    reading.access.block = tile;
    reading.access.shared_bytes = goal.access.shared_bytes;
    if (goal.access.sequential) {
        // Windows follow the source's order, so a whole slab of shards stays open throughout.
        reading.access.shared_bytes +=
            open_index_bytes(plan_sweep(goal, target, threads, 0), target);
    }
    Pass pass{plan_sweep(reading, target, threads, memory)};

    Spill spill{.window = spill_window(goal, target, pass.sweep),
                .target = {.levels = {{.chunk = tile, .order = goal.access.order}},
                           .fill = zero_value(goal.info.type)}};
    SweepGoal writing{goal.info, goal.access};
    writing.info.shape = spill.window;
    writing.info.growing_axis.reset(); // part of a frame does no harm in the spill file
    writing.access.shared_bytes = reading.access.shared_bytes;
    spill.sweep = plan_sweep(writing, spill.target, threads, memory);
    pass.spill = std::move(spill);
    return pass;
}

double time_of(const Pass& pass) {
    const double spilling = pass.spill ? pass.spill->sweep.cost + spill_cost : 0;
    return (pass.sweep.cost + spilling + encoding_cost) / pass.sweep.threads;
}

// The quickest pass that fits or, if none does, the smallest.
Pass plan_pass(const SweepGoal& goal, const Target& target, const Resources& resources) {
    const int64_t memory = resources.memory;
    std::optional<Pass> best;
    const auto consider = [&](Pass pass) {
        const auto rank = [&](const Pass& p) {
            return std::pair(std::max(memory_of(p), memory), time_of(p));
        };
        if (!best || rank(pass) < rank(*best)) {
            best = std::move(pass);
        }
    };
    // More threads than there are pieces of work only take memory.
    const int64_t useful = ceil_div(goal.info.bytes() + 1, 64 * KiB);
    int threads = static_cast<int>(std::min<int64_t>(resources.threads, useful));
    // Fewer threads leave room for larger blocks. Stop once even a perfect pass would be slower.
    for (; threads > 0; threads -= (threads + 7) / 8) {
        if (best && memory_of(*best) <= memory && time_of(*best) <= (1 + encoding_cost) / threads) {
            break;
        }
        consider({plan_sweep(goal, target, threads, memory)});
        if (memory_of(*best) > memory || best->sweep.cost > 2 + spill_cost || best->spill) {
            consider(spilled_pass(goal, target, threads, memory));
        }
    }
    return *best;
}

// Large frames, such as volumes, go to their chunks in parts.
bool should_part_frames(const ArrayInfo& info, const Access& access, const Target& target,
                        int64_t memory) {
    if (!info.growing_axis || !target.takes_back) {
        return false;
    }
    const int64_t room = memory - process_bytes - access.shared_bytes;
    return info.bytes() / info.shape[*info.growing_axis] >
           std::min(most_whole_frame_bytes, room / least_whole_frames_in_memory);
}

SweepGoal rereading_goal(ArrayInfo info, const Target& target, size_t level) {
    const Grid& grid = target.levels[level];
    const int64_t shard_chunks =
        grid.shard.empty() ? 0 : element_count(grid_shape(grid.shard, grid.chunk));
    const int64_t reader_bytes =
        decoder_bytes(element_count(grid.chunk) * info.type.bytes) + 16 * shard_chunks + MiB;
    info.shape = level_shape(target.pyramid, info.shape, level);
    info.growing_axis.reset();
    return {.info = info,
            .access = block_access(grid.chunk, reader_bytes),
            .level = level,
            .stores = false,
            .reduces = true};
}

} // namespace

Plan make_plan(const ArrayInfo& info, const Access& access, const Target& target,
               const Resources& resources, std::shared_ptr<const Device> device, Passes passes) {
    const bool on_device = device != nullptr;
    const size_t levels = target.levels.size();
    Plan plan{target};
    const size_t copied = target.copying ? target.copying->levels.size() : 0;
    for (size_t level = passes == Passes::all ? 0 : 1; level < copied; ++level) {
        plan.passes.push_back(plan_copy(info, access, target, level, resources));
    }
    const bool makes_level_1 = passes == Passes::all && copied == 0;
    if (makes_level_1) {
        const SweepGoal goal{.info = info,
                             .access = access,
                             .reduces = levels > 1,
                             .on_device = on_device,
                             .parts_frames =
                                 should_part_frames(info, access, target, resources.memory)};
        plan.passes = {plan_pass(goal, target, resources)};
    }
    for (size_t level = makes_level_1 ? 1 : 0; level + 1 < levels && copied < levels; ++level) {
        SweepGoal goal = rereading_goal(info, target, level);
        if (level < copied) { // it is read from the source, whose reader knows its codec
            goal.access = access;
        }
        goal.access.shared_bytes = access.shared_bytes;
        goal.on_device = on_device;
        plan.passes.push_back(plan_pass(goal, target, resources));
    }
    plan.peak_memory = std::max(access.setup_memory, process_bytes + access.shared_bytes);
    for (const Pass& pass : plan.passes) {
        plan.peak_memory = std::max(plan.peak_memory, memory_of(pass));
    }
    if (plan.peak_memory > resources.memory) {
        fail_for_memory(resources.memory, plan.peak_memory);
    }
    if (access.is_remote) {
        plan.spare_memory = std::min(resources.memory - plan.peak_memory, most_spare_window_bytes);
        plan.peak_memory += plan.spare_memory;
    }
    for (const Pass& pass : plan.passes) {
        if (pass.sweep.goal.on_device) {
            plan.device_memory = std::max(plan.device_memory, device->reserve(pass.sweep, target));
        }
    }
    plan.device = std::move(device);
    return plan;
}

} // namespace dicer
