#pragma once

#include "core/array/shape.h"

#include <memory>

namespace dicer {

// Uninitialised scratch memory that only grows. Large buffers come straight from the kernel and go
// straight back, so that resident memory follows the plan and not the allocator's habits.
class Buffer {
public:
    // At least `size` bytes. Growing loses the contents.
    Bytes reserve(int64_t size);

private:
    struct Release {
        size_t size;
        bool is_mapped;
        void operator()(std::byte* data) const;
    };

    std::unique_ptr<std::byte, Release> data_{nullptr, Release{0, false}};
};

// Gives back what earlier steps have freed, which would count against the next one's budget.
void return_freed_memory();

// While one lives, each thread keeps what it frees for its next job. Fresh pages cost
// more than a small array's conversion does.
class ReusingMemory {
public:
    static constexpr int64_t bytes_per_thread = 16 * MiB; // which may stay resident afterwards

    ReusingMemory();
    ReusingMemory(const ReusingMemory&) = delete;
    ReusingMemory& operator=(const ReusingMemory&) = delete;
    ~ReusingMemory();
};

} // namespace dicer
