#pragma once

#include "core/kernels/indexed.h"
#include "core/kernels/unions.h"

namespace dicer {

// The kernels that readers use, on host memory. These run them on the CPU, and a device's lane
// overrides them. For one thread.
//
// A device may keep a result that was meant for one of the pipeline's slots. So a reader that looks
// at, or changes, what another has put into its `out` opens that one with `host_kernels()`.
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

    // `buffer` is packed, and the positions ascend. `field` is part of a box that has been read,
    // and that now only scatters change. `storage` is all of that box, or empty if it has gaps.
    virtual void scatter(const Shape& shape, size_t axis, int64_t element_bytes,
                         const ConstView& buffer, Bytes /*storage*/, const View& field,
                         Positions to) {
        move_indexed(shape, axis, element_bytes, buffer, {}, field, to);
    }
};

// They hold nothing, so all threads can share them.
inline ElementKernels& host_kernels() {
    static ElementKernels kernels;
    return kernels;
}

// The bytes of a box, or none if it has gaps.
inline Bytes gapless_bytes(const Shape& shape, int64_t element_bytes, const View& view) {
    const int64_t bytes = element_count(shape) * element_bytes;
    const bool has_gaps = span_bytes(shape, element_bytes, view.strides) != bytes;
    return {view.data, has_gaps ? 0 : static_cast<size_t>(bytes)};
}

} // namespace dicer
