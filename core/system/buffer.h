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
        void operator()(std::byte* data) const;
    };

    std::unique_ptr<std::byte, Release> data_{nullptr, Release{0}};
};

} // namespace dicer
