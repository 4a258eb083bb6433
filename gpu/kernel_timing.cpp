#include "gpu/kernel_timing.h"

#include "core/layout/tiling.h"
#include "gpu/frame_batch.h"
#include "gpu/operations.h"
#include "gpu/textures.h"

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

// The byte planes of 64-cubed chunks from a camera. The encoder's scratch is three times as large,
// so they are no more than several threads' batches.
Timing time_encoder(Gpu& gpu, int64_t bytes) {
    constexpr int64_t plane_bytes = 64 * 64 * 64;
    const int64_t count = std::clamp<int64_t>(bytes / (2 * plane_bytes), 1, 256);
    Queue queue(gpu);
    const Chunks chunk{queue.upload(textured(Texture::noisy, plane_bytes, 2, 1)), 2 * plane_bytes,
                       2 * plane_bytes, 1};
    std::vector<ConstBytes> inputs;
    for (int64_t n = 0; n < count; ++n) {
        const Chunks planes{queue.device(chunk.bytes), chunk.bytes, chunk.pitch, 1};
        queue.stream().launch(ShuffleKernel{chunk, planes, chunk.bytes, 2});
        inputs.emplace_back(planes.data, plane_bytes);
        inputs.emplace_back(planes.data + plane_bytes, plane_bytes);
    }
    const FrameBatch frames(queue, inputs, {1, 64, 64 * 64});
    const double seconds =
        seconds_for(queue.stream(), [&] { queue.stream().launch(frames.kernel()); });
    return {"zstd, camera noise", static_cast<double>(count * chunk.bytes) / seconds};
}

} // namespace

std::vector<Timing> time_kernels(Gpu& gpu, int64_t bytes) {
    const Timing encoder = time_encoder(gpu, bytes);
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
    timings.push_back(encoder);
    return timings;
}

} // namespace dicer::gpu
