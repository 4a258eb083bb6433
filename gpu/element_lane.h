#pragma once

#include "core/pipeline/device.h"
#include "gpu/device_slots.h"
#include "gpu/queue.h"

#include <mutex>

namespace dicer::gpu {

// A gather's staged entries, which go to the device once for all its lanes.
struct ResidentField {
    std::mutex mutex;
    Memory memory;
};

// The readers' kernels. A result that is one stretch of a slot is made in the device's side of that
// slot, and stays there. Any other is made by the CPU, since it would have to come back.
class ElementLane : public Lane {
public:
    ElementLane(Gpu& gpu, ResidentField& resident, DeviceSlots& device_slots)
        : queue(gpu), slots(device_slots), resident_(resident) {}

    std::optional<int64_t> pack(ConstBytes tags, std::span<const Choice> choices,
                                int64_t record_bytes, Bytes records) override;
    void mark(const ElementType& type, ConstBytes sentinel, ConstBytes values,
              Bytes records) override;
    std::optional<int64_t> unmark(const ElementType& type, ConstBytes sentinel,
                                  std::uint8_t present, ConstBytes records, Bytes values) override;
    void gather(const Shape& shape, int64_t element_bytes, ConstBytes storage,
                const ConstView& field, const int64_t* indices, const View& buffer) override;
    void scatter(const Shape& shape, size_t axis, int64_t element_bytes, const ConstView& buffer,
                 Bytes storage, const View& field, Positions to) override;

protected:
    Queue queue;
    DeviceSlots& slots;

private:
    unsigned long long* no_position();
    std::optional<int64_t> finish_with(const unsigned long long* position);
    const std::byte* resident(ConstBytes storage);

    ResidentField& resident_;
};

} // namespace dicer::gpu
