#include "gpu/kernel_timing.h"

#include "core/layout/tiling.h"
#include "gpu/operations.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

namespace dicer::gpu {
namespace {

// The median of five rounds, each long enough to hide the wait at its end.
double seconds_for(Stream& stream, const std::function<void()>& enqueue) {
    constexpr int repeats = 4;
    std::array<double, 5> rounds{};
    enqueue();
    stream.synchronize();
    for (double& round : rounds) {
        const auto start = std::chrono::steady_clock::now();
        for (int n = 0; n < repeats; ++n) {
            enqueue();
        }
        stream.synchronize();
        round = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                repeats;
    }
    std::ranges::sort(rounds);
    return rounds[2];
}

// A uint16 volume into 64-cubed chunks, whose axes are nested as `order` says.
std::vector<Kernel> chunking(Queue& queue, const Shape& shape, const AxisOrder& order,
                             const std::byte* source, std::byte* target) {
    const Shape chunk{64, 64, 64};
    const Shape strides = packed_strides(shape, 2);
    std::vector<BoxMove> moves;
    for (const Box& box : blocks_in(whole(shape), chunk)) {
        moves.push_back({box.shape, offset_of(box.origin, strides),
                         std::ssize(moves) * element_count(chunk) * 2});
    }
    return scatter_kernels(queue, moves, 2, {source, strides},
                           {target, packed_strides(chunk, 2, order)});
}

} // namespace

std::vector<Timing> time_kernels(Gpu& gpu, int64_t bytes) {
    const int64_t height = std::max<int64_t>(1, bytes / (64 * 64 * 1024 * 2)) * 64;
    bytes = 64 * height * 1024 * 2;
    Queue queue(gpu);
    const std::byte* source = queue.filled(1, bytes);
    std::byte* target = queue.device(bytes);
    Stream& stream = queue.stream();
    std::vector<Timing> timings{
        {"device-to-device copy", static_cast<double>(bytes) / seconds_for(stream, [&] {
                                      stream.copy(target, source, bytes);
                                  })}};
    const auto time = [&](std::string job, int64_t moved, const std::vector<Kernel>& kernels) {
        const double seconds = seconds_for(stream, [&] { launch_all(stream, kernels); });
        timings.push_back({std::move(job), static_cast<double>(moved) / seconds});
    };
    time("chunks, aligned rows", bytes,
         chunking(queue, {64, height, 1024}, c_order(3), source, target));
    time("chunks, ragged rows", bytes / 1024 * 1001,
         chunking(queue, {64, height, 1001}, c_order(3), source, target));
    time("chunks, axes reversed", bytes,
         chunking(queue, {64, height, 1024}, fortran_order(3), source, target));

    constexpr int64_t levels = 80;
    const int64_t cells = bytes / (4 * levels);
    Shape shuffled(static_cast<size_t>(cells));
    std::iota(shuffled.begin(), shuffled.end(), 0);
    std::ranges::shuffle(shuffled, std::mt19937(1));
    const int64_t* indices = queue.upload(shuffled);
    for (const bool levels_last : {false, true}) {
        const IndexedSide plain{nullptr, 0, levels_last ? 4 : 4 * levels,
                                levels_last ? 4 * cells : 4};
        const IndexedSide listed{indices, 0, plain.entry_stride, plain.level_stride};
        const std::string order = levels_last ? "levels-last" : "levels-first";
        time("gather, " + order, 4 * levels * cells,
             {index_kernel({source, listed, target, plain, cells, levels, 4})});
        time("scatter, " + order, 4 * levels * cells,
             {index_kernel({source, plain, target, listed, cells, levels, 4})});
    }
    return timings;
}

} // namespace dicer::gpu
