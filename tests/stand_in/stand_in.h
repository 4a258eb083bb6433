// A host stand-in for the CUDA calls. Each stream is a thread, so work is really asynchronous, and
// nothing orders two streams but their events. It is for tests, and is in no binary that users get.
#pragma once

#include "gpu/gpu.h"

#include <atomic>

namespace dicer::test {

struct StandInSettings {
    bool has_sparse_arrays = true;
    int most_delay_microseconds = 0; // before each piece of a stream's work
    int64_t failing_call = -1;       // counted from 0; a stream's work fails later, when it runs
    int64_t memory = 16 * GiB;
    bool reports_no_depth = false; // of a sparse tile
    // Fills in `bytes_up` and `bytes_down`. That takes a lock, which could hide a race.
    bool counts_bytes = false;
};

struct StandInCounts {
    std::atomic<int64_t> calls = 0;
    std::atomic<int64_t> device_bytes = 0;
    std::atomic<int64_t> peak_device_bytes = 0;
    std::atomic<int64_t> bytes_up = 0; // copied from the host to the device
    std::atomic<int64_t> bytes_down = 0;
    std::atomic<uint32_t> kernels = 0; // a bit for each kind that has run
};

std::shared_ptr<gpu::Gpu>
stand_in(const StandInSettings& settings,
         const std::shared_ptr<StandInCounts>& counts = std::make_shared<StandInCounts>());

// Runs the kernel's own body over its own launch grid, after checking that against CUDA's limits.
void run_on_host(const gpu::Kernel& kernel);

std::unique_ptr<gpu::SparseArray> host_sparse_array(int64_t element_bytes, const gpu::Extent3& size,
                                                    int levels, bool reports_no_depth);

} // namespace dicer::test
