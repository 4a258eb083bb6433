#include "core/pipeline/frames.h"

#include "core/array/layout.h"

#include <algorithm>

namespace dicer {

std::optional<size_t> frame_axis(const Source& source) {
    if (!source.frames || !source.access.sequential) {
        return std::nullopt;
    }
    return source.info.growing_axis.value_or(0);
}

Shape arrived_shape(const Source& source) {
    Shape shape = current_shape(source);
    if (const auto axis = frame_axis(source)) {
        shape[*axis] = source.frames();
    }
    return shape;
}

int64_t place_in_frame(const Source& source, Shape point) {
    point[source.info.growing_axis.value_or(0)] = 0;
    return offset_of(point, packed_strides(source.info.shape, 1, source.access.order));
}

void FrameTally::note_read(const Box& box) {
    const ArrayInfo& info = stream_.info;
    const size_t axis = info.growing_axis.value_or(0);
    for (size_t d = 0; d < info.rank(); ++d) {
        if (d != axis && box.end(d) < info.shape[d]) {
            return;
        }
    }
    received_ = std::min(box.end(axis), stream_.frames());
}

int64_t FrameTally::written() const {
    return held_.empty() ? received_ : std::min(received_, *held_.begin());
}

} // namespace dicer
