// `Gpu` over the CUDA runtime. Results go unchecked only in releases, which follow a checked wait
// or an error that is already on its way to the user.
#include "gpu/cuda/checked.h"
#include "gpu/cuda/launch.h"
#include "gpu/cuda/sparse_array.h"

namespace dicer::gpu {
namespace {

constexpr int least_capability = 80;

class CudaEvent : public Event {
public:
    CudaEvent() {
        cudaEvent_t event = nullptr;
        // Blocking, so that a thread that waits leaves its core to those that read and write.
        cuda_checked(
            cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
            "make an event");
        handle.reset(event, cudaEventDestroy);
    }

    void synchronize() override {
        cuda_checked(cudaEventSynchronize(handle.get()), "finish its work");
    }

    std::shared_ptr<CUevent_st> handle;
};

class CudaStream : public Stream {
public:
    explicit CudaStream(int device) : device_(device) {
        cudaStream_t stream = nullptr;
        cuda_checked(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
        handle_.reset(stream, [](cudaStream_t owned) {
            cudaStreamSynchronize(owned);
            cudaStreamDestroy(owned);
        });
    }

    void copy(std::byte* to, const std::byte* from, int64_t bytes) override {
        cuda_checked(
            cudaMemcpyAsync(to, from, static_cast<size_t>(bytes), cudaMemcpyDefault, current()),
            "copy");
    }

    void set(std::byte* device, int value, int64_t bytes) override {
        cuda_checked(cudaMemsetAsync(device, value, static_cast<size_t>(bytes), current()),
                     "clear memory");
    }

    void launch(const Kernel& kernel) override {
        cuda_checked(launch_kernel(kernel, current()), "start a kernel");
    }

    void record(Event& event) override {
        cuda_checked(cudaEventRecord(static_cast<CudaEvent&>(event).handle.get(), current()),
                     "record an event");
    }

    void wait(Event& event) override {
        cuda_checked(cudaStreamWaitEvent(current(), static_cast<CudaEvent&>(event).handle.get(), 0),
                     "order its work");
    }

    void synchronize() override {
        record(end_);
        end_.synchronize();
    }

private:
    cudaStream_t current() const {
        use_device(device_);
        return handle_.get();
    }

    int device_;
    CudaEvent end_;
    std::shared_ptr<CUstream_st> handle_;
};

class CudaGpu : public Gpu {
public:
    explicit CudaGpu(GpuInfo info) : info_(std::move(info)) { use_device(info_.number); }

    const GpuInfo& info() const override { return info_; }

    int64_t free_memory() override {
        use_device(info_.number);
        size_t free = 0;
        size_t total = 0;
        cuda_checked(cudaMemGetInfo(&free, &total), "report its memory");
        return static_cast<int64_t>(free);
    }

    Memory device_memory(int64_t bytes) override {
        use_device(info_.number);
        void* memory = nullptr;
        cuda_checked(cudaMalloc(&memory, static_cast<size_t>(bytes)), "allocate memory");
        return {static_cast<std::byte*>(memory), cudaFree};
    }

    Memory pinned_memory(int64_t bytes) override {
        use_device(info_.number);
        void* memory = nullptr;
        cuda_checked(cudaHostAlloc(&memory, static_cast<size_t>(bytes), cudaHostAllocDefault),
                     "pin host memory");
        return {static_cast<std::byte*>(memory), cudaFreeHost};
    }

    std::unique_ptr<Stream> stream() override {
        use_device(info_.number);
        return std::make_unique<CudaStream>(info_.number);
    }

    std::unique_ptr<Event> event() override {
        use_device(info_.number);
        return std::make_unique<CudaEvent>();
    }

    std::unique_ptr<SparseArray> sparse_array(int64_t element_bytes, const Extent3& size,
                                              int levels) override {
        return cuda_sparse_array(info_.number, element_bytes, size, levels);
    }

private:
    GpuInfo info_;
};

} // namespace

Survey survey() {
    Survey found;
    int driver = 0;
    int count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        found.why_none = "no NVIDIA driver is installed";
    } else if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess) {
        found.why_none =
            fmt::format("{} (the driver has CUDA {}, and dicer was built with {})",
                        cudaGetErrorString(result), driver / 1000, CUDART_VERSION / 1000);
        count = 0;
    }
    for (int number = 0; number < count; ++number) {
        cudaDeviceProp properties{};
        cuda_checked(cudaGetDeviceProperties(&properties, number), "describe itself");
        const GpuInfo info{number, properties.name, 10 * properties.major + properties.minor,
                           static_cast<int64_t>(properties.totalGlobalMem),
                           properties.sparseCudaArraySupported != 0};
        if (info.capability >= least_capability) {
            found.gpus.push_back(info);
        } else {
            found.why_none = fmt::format("{} is older than compute capability 8.0", info.name);
        }
    }
    return found;
}

std::shared_ptr<Gpu> open_gpu(const GpuInfo& info) { return std::make_shared<CudaGpu>(info); }

} // namespace dicer::gpu
