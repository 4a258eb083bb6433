// The table-driven scatter. With the tables of a matrix operand's tile it is major-k and major-mn.
#pragma once

#include "gpu/kernels/grid.h"

namespace dicer::gpu {

// An `OffsetTable` in device memory.
struct DeviceTable {
    const int64_t* source = nullptr;
    const int64_t* target = nullptr;
    int64_t size = 0;
};

// Moves every row and column of every item: the sum of three offsets on each side.
struct TableMove {
    const std::byte* source = nullptr;
    std::byte* target = nullptr;
    DeviceTable items;
    DeviceTable rows;
    DeviceTable columns;
    int unit_bytes = 1; // to which all addresses are aligned
};

// Neighbouring threads take neighbouring columns, which are adjacent in the target.
struct ScatterKernel : TableMove {
    int64_t units_per_column = 1;

    LaunchGrid grid() const {
        int width = 1;
        while (width < columns.size * units_per_column && width < block_threads) {
            width *= 2;
        }
        const int height = block_threads / width;
        return {blocks_for(rows.size, int64_t{4} * height, most_blocks_x),
                blocks_for(items.size, 1, most_blocks_y), width, height};
    }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        visit_unit(unit_bytes, [&]<class Unit>(Unit) {
            block.each_thread([&](int thread_x, int thread_y) {
                const LaunchGrid& launch = block.grid;
                for (int64_t item = block.y; item < items.size; item += launch.blocks_y) {
                    for (int64_t u = thread_x; u < columns.size * units_per_column;
                         u += launch.threads_x) {
                        const int64_t column = u / units_per_column;
                        const int64_t within = (u - column * units_per_column) * unit_bytes;
                        const std::byte* from =
                            source + items.source[item] + columns.source[column] + within;
                        std::byte* to =
                            target + items.target[item] + columns.target[column] + within;
                        for (int64_t row = block.x * launch.threads_y + thread_y; row < rows.size;
                             row += launch.blocks_x * launch.threads_y) {
                            move_unit<Unit>(to + rows.target[row], from + rows.source[row]);
                        }
                    }
                }
            });
        });
    }
};

// For rows that are adjacent in the source and columns in the target, with one unit an element. A
// tile in shared memory is filled along the rows and emptied along the columns, so both coalesce.
struct TransposeKernel : TableMove {
    static constexpr int side = 32;
    static constexpr int pitch = side + 1; // spreads a column over the memory banks

    DICER_HOST_DEVICE int64_t tiles_across() const { return (columns.size + side - 1) / side; }
    DICER_HOST_DEVICE int64_t tiles() const {
        return tiles_across() * ((rows.size + side - 1) / side);
    }
    int shared_bytes() const { return side * pitch * unit_bytes; }

    LaunchGrid grid() const {
        return {blocks_for(tiles(), 1, most_blocks_x), blocks_for(items.size, 1, most_blocks_y),
                side, block_threads / side};
    }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        visit_unit(unit_bytes, [&]<class Unit>(Unit) {
            for (int64_t item = block.y; item < items.size; item += block.grid.blocks_y) {
                for (int64_t tile = block.x; tile < tiles(); tile += block.grid.blocks_x) {
                    move_tile<Unit>(block, item, tile / tiles_across() * side,
                                    tile % tiles_across() * side);
                }
            }
        });
    }

    template <class Unit, class Block>
    DICER_HOST_DEVICE void move_tile(const Block& block, int64_t item, int64_t row,
                                     int64_t column) const {
        const auto held = [&](int r, int c) {
            return block.shared + (r * pitch + c) * sizeof(Unit);
        };
        block.each_thread([&](int r, int first) {
            for (int c = first; c < side && column + c < columns.size && row + r < rows.size;
                 c += block.grid.threads_y) {
                move_unit<Unit>(held(r, c), source + items.source[item] + rows.source[row + r] +
                                                columns.source[column + c]);
            }
        });
        block.barrier();
        block.each_thread([&](int c, int first) {
            for (int r = first; r < side && row + r < rows.size && column + c < columns.size;
                 r += block.grid.threads_y) {
                move_unit<Unit>(target + items.target[item] + rows.target[row + r] +
                                    columns.target[column + c],
                                held(r, c));
            }
        });
        block.barrier();
    }
};

} // namespace dicer::gpu
