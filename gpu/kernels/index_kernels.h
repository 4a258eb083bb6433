// Gather and scatter. In each kernel, neighbouring threads write or read neighbouring bytes of the
// buffer, so the two buffer orders turn the grid different ways.
#pragma once

#include "core/kernels/index_body.h"
#include "gpu/kernels/grid.h"

namespace dicer::gpu {

struct IndexArguments {
    IndexedMove move;
    int unit_bytes = 1; // divides the element's size, and all addresses

    template <class Unit> DICER_HOST_DEVICE void move_units(int64_t entry, int64_t level) const {
        const std::byte* from = move.source + move.from.offset(entry, level);
        std::byte* to = move.target + move.to.offset(entry, level);
        for (int64_t at = 0; at < move.element_bytes; at += sizeof(Unit)) {
            move_unit<Unit>(to + at, from + at);
        }
    }
};

// Threads run along the levels, and blocks along the entries.
struct LevelsFirstKernel : IndexArguments {
    LaunchGrid grid() const {
        int width = 32;
        while (width / 2 >= move.levels) { // few levels would leave most of a warp idle
            width /= 2;
        }
        const int height = block_threads / width;
        return {blocks_for(move.count, height, most_blocks_x),
                blocks_for(move.levels, int64_t{8} * width, most_blocks_y), width, height};
    }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        const LaunchGrid& launch = block.grid;
        visit_unit(unit_bytes, [&]<class Unit>(Unit) {
            block.each_thread([&](int thread_x, int thread_y) {
                for (int64_t entry = block.x * launch.threads_y + thread_y; entry < move.count;
                     entry += launch.blocks_x * launch.threads_y) {
                    for (int64_t level = block.y * launch.threads_x + thread_x; level < move.levels;
                         level += launch.blocks_y * launch.threads_x) {
                        move_units<Unit>(entry, level);
                    }
                }
            });
        });
    }
};

// Threads run along the entries, and the grid's y along the levels.
struct LevelsLastKernel : IndexArguments {
    LaunchGrid grid() const {
        const int height = move.levels < 8 ? 1 : 8;
        const int width = block_threads / height;
        return {blocks_for(move.count, width, most_blocks_x),
                blocks_for(move.levels, height, most_blocks_y), width, height};
    }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        const LaunchGrid& launch = block.grid;
        visit_unit(unit_bytes, [&]<class Unit>(Unit) {
            block.each_thread([&](int thread_x, int thread_y) {
                for (int64_t level = block.y * launch.threads_y + thread_y; level < move.levels;
                     level += launch.blocks_y * launch.threads_y) {
                    for (int64_t entry = block.x * launch.threads_x + thread_x; entry < move.count;
                         entry += launch.blocks_x * launch.threads_x) {
                        move_units<Unit>(entry, level);
                    }
                }
            });
        });
    }
};

} // namespace dicer::gpu
