#include "core/pipeline/cut_frame.h"

#include "core/kernels/element_kernels.h"
#include "core/pipeline/frames.h"

#include <algorithm>

namespace dicer {
namespace {

Box cut_frame_of(const Source& stream) {
    const size_t axis = stream.info.growing_axis.value_or(0);
    Box frame = whole(stream.info.shape);
    frame.origin[axis] = stream.frames();
    frame.shape[axis] = 1;
    return frame;
}

} // namespace

void return_cut_frame(const Source& stream, const Slot& slot, const Box& last_read) {
    const Box held = intersection(cut_frame_of(stream), slot.box);
    if (!stream.keep_cut || element_count(held.shape) == 0) {
        return;
    }
    // A stream's slot is packed in the order of arrival.
    const int64_t element_bytes = stream.info.type.bytes;
    const std::byte* start = slot.view.from(held.origin, slot.box.origin).data;
    const std::byte* end = slot.view.from(last_read.origin, slot.box.origin).data +
                           element_count(last_read.shape) * element_bytes;
    const int64_t size =
        std::clamp<int64_t>(end - start, 0, element_count(held.shape) * element_bytes);
    stream.keep_cut({start, static_cast<size_t>(size)});
}

void return_cut_frame(const Source& stream, Sink& sink, int64_t elements, const Shape& block) {
    if (!stream.keep_cut || elements == 0) {
        return;
    }
    const Box frame = cut_frame_of(stream);
    Shape shape = frame.shape;
    shape[stream.info.growing_axis.value_or(0)] = stream.frames() + 1;
    const std::optional<Source> stored = sink.reopen_cut(shape);
    if (!stored) {
        return;
    }
    const int64_t element_bytes = stream.info.type.bytes;
    const AxisOrder& order = stream.access.order;
    ElementKernels kernels;
    const auto reader = stored->open(kernels);
    Buffer buffer;
    for (const Box& slab : Tiling(frame, block, order, frame.origin)) {
        const int64_t left = elements - place_in_frame(stream, slab.origin);
        if (left <= 0) {
            break;
        }
        const int64_t count = element_count(slab.shape);
        const Bytes bytes = buffer.reserve(count * element_bytes);
        reader->read(slab, {bytes.data(), packed_strides(slab.shape, element_bytes, order)});
        stream.keep_cut(bytes.first(std::min(count, left) * element_bytes));
    }
}

} // namespace dicer
