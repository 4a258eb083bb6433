// Each kernel is a struct of arguments with a `grid()` and one `run(block)`, which is its whole
// body on the GPU and on the host alike. A block offers:
//   x, y                 its position in the grid
//   grid                 the launch's `LaunchGrid`
//   shared               the kernel's `shared_bytes()`, if it has any
//   each_thread(step)    runs step(thread_x, thread_y) on its threads
//   barrier()            waits for all of them
// Nothing under gpu/kernels may include fmt, which nvcc does not compile.
#pragma once

#include "core/array/portable.h"

#include <cstddef>
#include <cstdint>

namespace dicer::gpu {

using std::int64_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

inline constexpr int block_threads = 256;
inline constexpr int most_shared_bytes = 48 * 1024; // that a launch gets without asking
inline constexpr int64_t most_blocks_y = 65535;     // CUDA's limit
inline constexpr int64_t most_blocks_x =
    4096; // enough to fill a GPU; the loops stride over the rest

struct LaunchGrid {
    int64_t blocks_x = 1;
    int64_t blocks_y = 1;
    int threads_x = block_threads;
    int threads_y = 1;
};

// Blocks for `count` things at `each` a block, within the limit and at least one.
constexpr int64_t blocks_for(int64_t count, int64_t each, int64_t most) {
    const int64_t blocks = (count + each - 1) / each;
    return blocks < 1 ? 1 : blocks > most ? most : blocks;
}

// For `items` runs of `count` each.
constexpr LaunchGrid flat_grid(int64_t count, int64_t items = 1) {
    return {blocks_for(count, int64_t{4} * block_threads, most_blocks_x),
            blocks_for(items, 1, most_blocks_y)};
}

// Calls step(item, i) for this block's share of a `flat_grid`.
template <class Block, class Step>
DICER_HOST_DEVICE void for_each_flat(const Block& block, int64_t count, int64_t items,
                                     const Step& step) {
    block.each_thread([&](int thread, int) {
        for (int64_t item = block.y; item < items; item += block.grid.blocks_y) {
            for (int64_t i = block.x * block_threads + thread; i < count;
                 i += block.grid.blocks_x * block_threads) {
                step(item, i);
            }
        }
    });
}

struct alignas(16) Wide {
    std::uint64_t low;
    std::uint64_t high;
};

// The widest access, up to 16 bytes, that suits every address and size whose bits are in `mask`.
constexpr int widest_unit(int64_t mask) { return static_cast<int>((mask | 16) & -(mask | 16)); }

// Calls `visit` with a zero of the type of that width.
template <class Visit> DICER_HOST_DEVICE void visit_unit(int bytes, const Visit& visit) {
    switch (bytes) {
    case 1:
        return visit(std::uint8_t{});
    case 2:
        return visit(std::uint16_t{});
    case 4:
        return visit(std::uint32_t{});
    case 8:
        return visit(std::uint64_t{});
    default:
        return visit(Wide{});
    }
}

template <class Unit> DICER_HOST_DEVICE void move_unit(std::byte* to, const std::byte* from) {
    store_aligned(to, load_aligned<Unit>(from));
}

// Lowers `*first` to `position`; any number of threads may.
DICER_HOST_DEVICE inline void note_position(unsigned long long* first, int64_t position) {
#ifdef __CUDA_ARCH__
    atomicMin(first, static_cast<unsigned long long>(position));
#else
    *first = *first < static_cast<unsigned long long>(position) ? *first : position;
#endif
}

} // namespace dicer::gpu
