#include "core/array/error.h"
#include "core/array/text.h"
#include "tests/stand_in/stand_in.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <random>
#include <thread>

namespace dicer::test {
namespace {

struct Machine {
    StandInSettings settings;
    std::shared_ptr<StandInCounts> counts;
    // As on a GPU, a fault in a stream's work spoils all that follows. Relaxed throughout, so that
    // the stand-in adds no order for the thread sanitizer to rely on.
    std::atomic<bool> broken = false;

    // The sizes of the device's blocks, which are listed only if the settings count bytes.
    std::map<const std::byte*, int64_t> blocks;
    std::mutex blocks_mutex;

    // A size of 0 takes the block off the list.
    void list_block(const std::byte* first, int64_t bytes) {
        if (!settings.counts_bytes) {
            return;
        }
        const std::scoped_lock lock(blocks_mutex);
        blocks.erase(first);
        if (bytes > 0) {
            blocks[first] = bytes;
        }
    }

    bool is_on_device(const std::byte* address) {
        const std::scoped_lock lock(blocks_mutex);
        auto block = blocks.upper_bound(address);
        if (block == blocks.begin()) {
            return false;
        }
        --block;
        return std::less{}(address, block->first + block->second);
    }

    bool is_failing_call() const {
        return counts->calls.fetch_add(1, std::memory_order_relaxed) == settings.failing_call;
    }

    void call() const {
        if (is_failing_call() || broken.load(std::memory_order_relaxed)) {
            fail("the GPU failed: an injected fault");
        }
    }
};

class HostEvent : public gpu::Event {
public:
    explicit HostEvent(Machine& machine) : machine_(machine) {}

    void synchronize() override {
        if (recorded.valid()) {
            std::shared_future(recorded).wait();
        }
        machine_.call();
    }

    std::shared_future<void> recorded;

private:
    Machine& machine_;
};

class HostStream : public gpu::Stream {
public:
    explicit HostStream(Machine& machine) : machine_(machine), thread_([this] { serve(); }) {}
    HostStream(const HostStream&) = delete;
    HostStream& operator=(const HostStream&) = delete;
    ~HostStream() override { push(nullptr); }

    void copy(std::byte* to, const std::byte* from, int64_t bytes) override {
        if (machine_.settings.counts_bytes &&
            machine_.is_on_device(to) != machine_.is_on_device(from)) {
            StandInCounts& counts = *machine_.counts;
            (machine_.is_on_device(to) ? counts.bytes_up : counts.bytes_down) += bytes;
        }
        enqueue([=] { std::copy_n(from, bytes, to); });
    }

    void set(std::byte* device, int value, int64_t bytes) override {
        enqueue([=] { std::fill_n(device, bytes, static_cast<std::byte>(value)); });
    }

    void launch(const gpu::Kernel& kernel) override {
        machine_.counts->kernels.fetch_or(1U << kernel.index(), std::memory_order_relaxed);
        enqueue([=] { run_on_host(kernel); });
    }

    void record(gpu::Event& event) override {
        machine_.call();
        const auto reached = std::make_shared<std::promise<void>>();
        static_cast<HostEvent&>(event).recorded = reached->get_future();
        push([reached] { reached->set_value(); });
    }

    void wait(gpu::Event& event) override {
        machine_.call();
        if (const auto recorded = static_cast<HostEvent&>(event).recorded; recorded.valid()) {
            push([recorded] { recorded.wait(); });
        }
    }

    void synchronize() override {
        HostEvent end(machine_);
        record(end);
        end.synchronize();
    }

private:
    void enqueue(const std::function<void()>& work) {
        machine_.call();
        push([this, work, fails = machine_.is_failing_call()] {
            if (const int most = machine_.settings.most_delay_microseconds;
                most > 0 && random_() % 4 == 0) {
                std::this_thread::sleep_for(std::chrono::microseconds(random_() % most));
            }
            if (fails) {
                machine_.broken.store(true, std::memory_order_relaxed);
            } else if (!machine_.broken.load(std::memory_order_relaxed)) {
                work();
            }
        });
    }

    void push(std::function<void()> work) {
        const std::scoped_lock lock(mutex_);
        waiting_.push_back(std::move(work));
        arrived_.notify_one();
    }

    // Takes all that waits at once, so that the lock does not order finished work before a caller.
    void serve() {
        while (true) {
            std::unique_lock lock(mutex_);
            arrived_.wait(lock, [&] { return !waiting_.empty(); });
            const auto taken = std::exchange(waiting_, {});
            lock.unlock();
            for (const auto& work : taken) {
                if (!work) {
                    return;
                }
                work();
            }
        }
    }

    Machine& machine_;
    std::minstd_rand random_{
        static_cast<unsigned>(machine_.counts->calls.load(std::memory_order_relaxed))};
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<std::function<void()>> waiting_;
    std::jthread thread_;
};

class HostGpu : public gpu::Gpu {
public:
    HostGpu(const StandInSettings& settings, std::shared_ptr<StandInCounts> counts)
        : machine_{settings, std::move(counts)}, info_{0, "stand-in", 90, settings.memory,
                                                       settings.has_sparse_arrays} {}

    const gpu::GpuInfo& info() const override { return info_; }
    int64_t free_memory() override { return info_.memory; }

    gpu::Memory device_memory(int64_t bytes) override {
        const gpu::Memory memory = pinned_memory(bytes);
        StandInCounts& counts = *machine_.counts;
        const int64_t now = counts.device_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
        for (int64_t peak = 0; peak < now && !counts.peak_device_bytes.compare_exchange_weak(
                                                 peak, now, std::memory_order_relaxed);) {
        }
        machine_.list_block(memory.get(), bytes);
        return {memory.get(), [this, memory, bytes, &counts](std::byte*) {
                    machine_.list_block(memory.get(), 0);
                    counts.device_bytes.fetch_sub(bytes, std::memory_order_relaxed);
                }};
    }

    // Never zero, which would hide a buffer that is not cleared.
    gpu::Memory pinned_memory(int64_t bytes) override {
        machine_.call();
        constexpr std::align_val_t alignment{256};
        auto* memory = static_cast<std::byte*>(operator new(static_cast<size_t>(bytes), alignment));
        memset(memory, 0xcd, static_cast<size_t>(bytes));
        return {memory, [](std::byte* owned) { operator delete(owned, alignment); }};
    }

    std::unique_ptr<gpu::Stream> stream() override {
        machine_.call();
        return std::make_unique<HostStream>(machine_);
    }

    std::unique_ptr<gpu::Event> event() override {
        machine_.call();
        return std::make_unique<HostEvent>(machine_);
    }

    std::unique_ptr<gpu::SparseArray> sparse_array(int64_t element_bytes, const gpu::Extent3& size,
                                                   int levels) override {
        machine_.call();
        return host_sparse_array(element_bytes, size, levels, machine_.settings.reports_no_depth);
    }

private:
    Machine machine_;
    gpu::GpuInfo info_;
};

} // namespace

std::shared_ptr<gpu::Gpu> stand_in(const StandInSettings& settings,
                                   const std::shared_ptr<StandInCounts>& counts) {
    return std::make_shared<HostGpu>(settings, counts);
}

} // namespace dicer::test

namespace dicer::gpu {

Survey survey() { return {.gpus = {test::stand_in({})->info()}}; }

std::shared_ptr<Gpu> open_gpu(const GpuInfo& /*info*/) {
    const char* failing = std::getenv("STAND_IN_FAILING_CALL");
    return test::stand_in(
        {.failing_call = to_number<int64_t>(failing != nullptr ? failing : "").value_or(-1)});
}

} // namespace dicer::gpu
