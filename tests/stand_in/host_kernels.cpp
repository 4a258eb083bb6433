#include "core/array/error.h"
#include "core/codec/compressor.h"
#include "tests/stand_in/stand_in.h"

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

    void barrier() const {}
};

template <class Arguments> void run_grid(const Arguments& kernel) {
    static_assert(std::is_trivially_copyable_v<Arguments> && sizeof(Arguments) <= 4096);
    const gpu::LaunchGrid grid = kernel.grid();
    if (grid.blocks_x < 1 || grid.blocks_x >= int64_t{1} << 31 || grid.blocks_y < 1 ||
        grid.blocks_y > 65535 || grid.threads_x * grid.threads_y != gpu::block_threads ||
        gpu::shared_bytes(kernel) > 48 * KiB) {
        fail("the GPU failed to start a kernel: invalid configuration");
    }
    std::vector<gpu::Wide> shared(static_cast<size_t>(gpu::shared_bytes(kernel)) /
                                  sizeof(gpu::Wide));
    for (int64_t block = grid.blocks_x * grid.blocks_y; block-- > 0;) {
        kernel.run(HostBlock{block % grid.blocks_x, block / grid.blocks_x, grid,
                             reinterpret_cast<std::byte*>(shared.data())});
    }
}

} // namespace

void run_on_host(const gpu::Kernel& kernel) {
    std::visit([](const auto& arguments) { run_grid(arguments); }, kernel);
}

size_t compressed_bound(size_t bytes) { return bytes + bytes / 64 + 128; }

void compress_on_host(const gpu::CompressionBatch& batch) {
    const Compress compress = make_compressor(
        {batch.algorithm == gpu::Algorithm::zstd ? Compression::zstd : Compression::blosc_lz4, 1});
    std::fill_n(batch.temporary, batch.temporary_bytes, std::byte{0xee});
    for (size_t n = 0; n < batch.count; ++n) {
        const auto addresses = reinterpret_cast<uintptr_t>(batch.inputs[n]) |
                               reinterpret_cast<uintptr_t>(batch.outputs[n]);
        batch.statuses[n] =
            addresses % gpu::compression_alignment != 0 || batch.input_bytes[n] > batch.longest ? 17
                                                                                                : 0;
        batch.output_bytes[n] = compress({batch.inputs[n], batch.input_bytes[n]}, {},
                                         {batch.outputs[n], compressed_bound(batch.longest)});
    }
}

} // namespace dicer::test
