#include "gpu/device_slots.h"

#include "gpu/operations.h"

#include <functional>

namespace dicer::gpu {

std::byte* DeviceSlots::attach(const Slot& slot, int64_t bytes, bool is_read_into) {
    const std::scoped_lock lock(mutex_);
    Held& held = slots_[&slot];
    if (!held.memory) {
        held = {.pinned = is_read_into ? gpu_.pinned_memory(bytes) : nullptr,
                .memory = gpu_.device_memory(bytes),
                .capacity = bytes,
                .written = gpu_.event(),
                .reduced = gpu_.event()};
    }
    held.claimed.clear();
    return held.pinned.get();
}

const DeviceSlots::Held& DeviceSlots::held(const Slot& slot) {
    const std::scoped_lock lock(mutex_);
    return slots_.at(&slot);
}

DeviceSlots::Claim DeviceSlots::claim(ConstBytes pinned, Stream& stream) {
    const std::scoped_lock lock(mutex_);
    for (auto& [slot, held] : slots_) {
        const std::byte* first = held.pinned.get();
        if (first != nullptr && !pinned.empty() && !std::less{}(pinned.data(), first) &&
            std::less{}(pinned.data(), first + held.capacity)) {
            const int64_t start = pinned.data() - first;
            stream.wait(*held.written);
            stream.wait(*held.reduced);
            return {held.memory.get() + start,
                    held.claimed.emplace(start, start + std::ssize(pinned)).second};
        }
    }
    return {};
}

void DeviceSlots::upload(const Slot& slot, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    Held& held = slots_.at(&slot);
    uploads_->wait(*held.reduced);
    held.claimed.emplace(bytes, bytes);
    int64_t at = 0;
    for (const auto& [start, end] : held.claimed) {
        if (at < start) {
            uploads_->copy(held.memory.get() + at, held.pinned.get() + at, start - at);
        }
        at = end;
    }
    uploads_->record(*held.written);
}

// Several lanes reduce into one slot. Each waits for the one before, so that the slot's one event
// stands for them all.
void DeviceSlots::reduce(const Slot& slot, const Slot& reduced, const std::vector<Kernel>& kernels,
                         Stream& stream) {
    const std::scoped_lock lock(mutex_);
    const Held& from = slots_.at(&slot);
    const Held& to = slots_.at(&reduced);
    stream.wait(*from.written);
    stream.wait(*to.written);
    launch_all(stream, kernels);
    stream.record(*from.reduced);
    stream.record(*to.written);
}

} // namespace dicer::gpu
