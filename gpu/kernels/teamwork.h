// For kernels whose threads work together through shared memory. Such a body is a series of steps.
// Between them it may read shared memory but not write it, and all threads take the same branches.
#pragma once

#include "gpu/kernels/grid.h"

#include <array>

namespace dicer::gpu {

inline constexpr uint32_t team_size = block_threads;
inline constexpr uint32_t warp_size = 32;

// Runs work(thread) on all threads. The first barrier keeps it from changing what a slower thread
// is still reading between the steps, which the stand-in could not show.
template <class Block, class Work>
DICER_HOST_DEVICE void step(const Block& block, const Work& work) {
    block.barrier();
    block.each_thread([&](int thread, int) { work(static_cast<uint32_t>(thread)); });
    block.barrier();
}

// A step that calls work(i) for each i below `count`, with neighbouring threads on neighbouring i.
template <class Block, class Work>
DICER_HOST_DEVICE void spread(const Block& block, uint32_t count, const Work& work) {
    step(block, [&](uint32_t thread) {
        for (uint32_t i = thread; i < count; i += team_size) {
            work(i);
        }
    });
}

// Any number of threads may call these three on one word.

DICER_HOST_DEVICE inline void atomic_add(uint32_t& word, uint32_t value) {
#ifdef __CUDA_ARCH__
    atomicAdd(&word, value);
#else
    word += value;
#endif
}

DICER_HOST_DEVICE inline void atomic_or(uint32_t& word, uint32_t value) {
#ifdef __CUDA_ARCH__
    atomicOr(&word, value);
#else
    word |= value;
#endif
}

DICER_HOST_DEVICE inline void atomic_min(uint32_t& word, uint32_t value) {
#ifdef __CUDA_ARCH__
    atomicMin(&word, value);
#else
    word = value < word ? value : word;
#endif
}

// Sets or clears bit i of `words`. For a `spread` whose count is a multiple of `warp_size`.
DICER_HOST_DEVICE inline void put_bit(uint32_t* words, uint32_t i, bool value) {
#ifdef __CUDA_ARCH__
    const uint32_t word = __ballot_sync(~0U, value);
    if (i % warp_size == 0) {
        words[i / warp_size] = word;
    }
#else
    const uint32_t bit = 1U << i % warp_size;
    words[i / warp_size] = (words[i / warp_size] & ~bit) | (value ? bit : 0);
#endif
}

DICER_HOST_DEVICE inline uint32_t count_ones(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __popc(word);
#else
    return static_cast<uint32_t>(__builtin_popcount(word));
#endif
}

// Running sums of one number from each thread. It lives in shared memory.
class TeamSums {
public:
    template <class Block, class Number>
    DICER_HOST_DEVICE void gather(const Block& block, const Number& number_of_thread) {
        step(block, [&](uint32_t thread) { within_row_[thread] = number_of_thread(thread); });
        spread(block, side, [&](uint32_t row) {
            before_row_[row] = accumulate(within_row_.data() + row * side);
        });
        spread(block, 1, [&](uint32_t) { total_ = accumulate(before_row_.data()); });
    }

    // The sum for the threads before this one, which may be `team_size`.
    DICER_HOST_DEVICE uint32_t before(uint32_t thread) const {
        return thread == team_size ? total_ : before_row_[thread / side] + within_row_[thread];
    }

private:
    static constexpr uint32_t side = 16;
    static_assert(side * side == team_size);

    // Replaces each number of a row by the sum of those before it, and returns the sum of all.
    DICER_HOST_DEVICE static uint32_t accumulate(uint32_t* row) {
        uint32_t sum = 0;
        for (uint32_t n = 0; n < side; ++n) {
            const uint32_t number = row[n];
            row[n] = sum;
            sum += number;
        }
        return sum;
    }

    std::array<uint32_t, team_size> within_row_;
    std::array<uint32_t, side> before_row_;
    uint32_t total_;
};

} // namespace dicer::gpu
