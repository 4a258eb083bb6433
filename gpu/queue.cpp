#include "gpu/queue.h"

#include <algorithm>
#include <utility>

namespace dicer::gpu {
namespace {

constexpr int64_t alignment = 256;
constexpr int64_t least_block = 256 * KiB;

// A sanitizer sees an overrun only at the end of an allocation.
#ifdef __SANITIZE_ADDRESS__
constexpr bool allocates_each = true;
#else
constexpr bool allocates_each = false;
#endif

} // namespace

std::byte* Queue::take(Arena& arena, int64_t bytes, Allocate allocate) {
    if (allocates_each) {
        return arena.blocks.emplace_back((gpu_.*allocate)(bytes)).get();
    }
    bytes = round_up(std::max<int64_t>(1, bytes), alignment);
    if (arena.used + bytes > arena.size) {
        const int64_t size = std::max(bytes, least_block);
        arena.blocks.push_back((gpu_.*allocate)(size));
        arena.size = size;
        arena.used = 0;
    }
    arena.total += bytes;
    return arena.blocks.back().get() + std::exchange(arena.used, arena.used + bytes);
}

// Allocating stalls the whole device, so the blocks become one that the next round fits into.
void Queue::rewind(Arena& arena, Allocate allocate) {
    if (allocates_each) {
        arena = {};
    } else if (arena.blocks.size() > 1) {
        const int64_t size = arena.total + arena.total / 8;
        arena = {};
        arena = {{(gpu_.*allocate)(size)}, size};
    }
    arena.used = arena.total = 0;
}

std::byte* Queue::filled(int value, int64_t bytes) {
    std::byte* memory = device(bytes);
    stream_->set(memory, value, bytes);
    return memory;
}

std::byte* Queue::upload_bytes(ConstBytes bytes) {
    const Bytes host = pinned(std::ssize(bytes));
    copy_bytes(bytes, host);
    std::byte* memory = device(std::ssize(bytes));
    stream_->copy(memory, host.data(), std::ssize(bytes));
    return memory;
}

void Queue::finish() {
    stream_->synchronize();
    rewind(device_, &Gpu::device_memory);
    rewind(pinned_, &Gpu::pinned_memory);
}

} // namespace dicer::gpu
