#include "core/array/error.h"
#include "tests/stand_in/stand_in.h"

#include <atomic>
#include <vector>

namespace dicer::test {
namespace {

struct HostBlock {
    int64_t x;
    int64_t y;
    gpu::LaunchGrid grid;
    std::byte* shared;

    // Backwards, so that a body that relies on the threads' order shows.
    template <class Step> void each_thread(const Step& step) const {
        for (int thread = grid.threads_x * grid.threads_y; thread-- > 0;) {
            step(thread % grid.threads_x, thread / grid.threads_x);
        }
    }

    // As on a GPU, the compiler moves no access across it. Steps may use one memory as two types.
    static void barrier() { std::atomic_signal_fence(std::memory_order_seq_cst); }
};

template <class Arguments> void run_grid(const Arguments& kernel) {
    static_assert(std::is_trivially_copyable_v<Arguments> && sizeof(Arguments) <= 4096);
    const gpu::LaunchGrid grid = kernel.grid();
    if (grid.blocks_x < 1 || grid.blocks_x >= int64_t{1} << 31 || grid.blocks_y < 1 ||
        grid.blocks_y > 65535 || grid.threads_x * grid.threads_y != gpu::block_threads ||
        gpu::shared_bytes(kernel) > gpu::most_shared_bytes) {
        fail("the GPU failed to start a kernel: invalid configuration");
    }
    constexpr uint64_t never_zero = 0xcdcdcdcdcdcdcdcd;
    std::vector<gpu::Wide> shared(static_cast<size_t>(gpu::shared_bytes(kernel)) /
                                      sizeof(gpu::Wide),
                                  gpu::Wide{never_zero, never_zero});
    for (int64_t block = grid.blocks_x * grid.blocks_y; block-- > 0;) {
        kernel.run(HostBlock{block % grid.blocks_x, block / grid.blocks_x, grid,
                             reinterpret_cast<std::byte*>(shared.data())});
    }
}

} // namespace

void run_on_host(const gpu::Kernel& kernel) {
    std::visit([](const auto& arguments) { run_grid(arguments); }, kernel);
}

} // namespace dicer::test
