#include "gpu/cuda/launch.h"

namespace dicer::gpu {
namespace {

struct DeviceBlock {
    int64_t x;
    int64_t y;
    LaunchGrid grid;
    std::byte* shared;

    // Marked for both sides because the bodies that call them are.
    template <class Step>
    __host__ __device__ void each_thread([[maybe_unused]] const Step& step) const {
#ifdef __CUDA_ARCH__
        step(static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.y));
#endif
    }

    __host__ __device__ void barrier() const {
#ifdef __CUDA_ARCH__
        __syncthreads();
#endif
    }
};

template <class Arguments>
__global__ void __launch_bounds__(block_threads)
    run_kernel(const __grid_constant__ Arguments kernel) {
    extern __shared__ Wide shared[];
    const LaunchGrid grid{gridDim.x, gridDim.y, static_cast<int>(blockDim.x),
                          static_cast<int>(blockDim.y)};
    kernel.run(DeviceBlock{blockIdx.x, blockIdx.y, grid, reinterpret_cast<std::byte*>(shared)});
}

template <class Arguments> cudaError_t launch_one(Arguments kernel, cudaStream_t stream) {
    const LaunchGrid grid = kernel.grid();
    void* arguments[] = {&kernel};
    return cudaLaunchKernel(
        run_kernel<Arguments>,
        dim3(static_cast<unsigned>(grid.blocks_x), static_cast<unsigned>(grid.blocks_y)),
        dim3(grid.threads_x, grid.threads_y), arguments, shared_bytes(kernel), stream);
}

} // namespace

cudaError_t launch_kernel(const Kernel& kernel, cudaStream_t stream) {
    return std::visit([&](const auto& arguments) { return launch_one(arguments, stream); }, kernel);
}

} // namespace dicer::gpu
