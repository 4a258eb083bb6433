#pragma once

#include "core/pipeline/ring.h"
#include "gpu/gpu.h"

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace dicer::gpu {

// The device's side of a sweep's slots. Any thread may use it.
class DeviceSlots {
public:
    struct Held {
        Memory pinned; // only for a slot that is read into
        Memory memory;
        int64_t capacity = 0;
        std::unique_ptr<Event> written;
        std::unique_ptr<Event> reduced;
        std::map<int64_t, int64_t> claimed; // the start and end of each part that is not to go up
    };

    // Some bytes of a slot that kernels write on the device.
    struct Claim {
        std::byte* device = nullptr; // null if they are in no slot
        bool is_new = false;
    };

    explicit DeviceSlots(Gpu& gpu) : gpu_(gpu), uploads_(gpu.stream()) {}

    // Starts a new use of the slot. Returns its pinned memory, if it `is_read_into`.
    std::byte* attach(const Slot& slot, int64_t bytes, bool is_read_into);
    const Held& held(const Slot& slot);

    // Finds the device's side of pinned bytes, and has `stream` wait until it is free. The caller
    // finishes its work there before the slot goes up. Two claims are the same or do not overlap.
    Claim claim(ConstBytes pinned, Stream& stream);

    // Sends up those of the slot's first `bytes` that have not been claimed.
    void upload(const Slot& slot, int64_t bytes);
    void reduce(const Slot& slot, const Slot& reduced, const std::vector<Kernel>& kernels,
                Stream& stream);

private:
    Gpu& gpu_;
    std::mutex mutex_;
    std::map<const Slot*, Held> slots_;
    std::unique_ptr<Stream> uploads_; // last, so that its work ends before the memory goes
};

} // namespace dicer::gpu
