#pragma once

#include "core/kernels/indexed.h"
#include "core/kernels/unions.h"

namespace dicer {

// The kernels that readers use, on host memory. These run them on the CPU, and a device's lane
// overrides them. For one thread.
class ElementKernels {
public:
    virtual ~ElementKernels() = default;

    virtual std::optional<int64_t> pack(ConstBytes tags, std::span<const Choice> choices,
                                        int64_t record_bytes, Bytes records) {
        return pack_union(tags, choices, record_bytes, records);
    }

    virtual void mark(const ElementType& type, ConstBytes sentinel, ConstBytes values,
                      Bytes records) {
        mark_missing(type, sentinel, values, records);
    }

    virtual std::optional<int64_t> unmark(const ElementType& type, ConstBytes sentinel,
                                          std::uint8_t present, ConstBytes records, Bytes values) {
        return fill_missing(type, sentinel, present, records, values);
    }

    // Along the first axis. `field` lies within `storage`, which does not change during the sweep.
    virtual void gather(const Shape& shape, int64_t element_bytes, ConstBytes /*storage*/,
                        const ConstView& field, const int64_t* indices, const View& buffer) {
        move_indexed(shape, 0, element_bytes, field, {indices}, buffer, {});
    }

    // `buffer` is packed, and the positions ascend.
    virtual void scatter(const Shape& shape, size_t axis, int64_t element_bytes,
                         const ConstView& buffer, const View& field, Positions to) {
        move_indexed(shape, axis, element_bytes, buffer, {}, field, to);
    }
};

} // namespace dicer
