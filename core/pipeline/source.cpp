#include "core/pipeline/source.h"

#include <algorithm>

namespace dicer {

Access block_access(const Shape& block, int64_t reader_bytes) {
    return {.block = block,
            .anchor = Shape(block.size(), 0),
            .order = c_order(block.size()),
            .reader_bytes = reader_bytes};
}

Tiling cut_for_reading(const Access& access, const Box& box, int64_t elements) {
    const Shape part = grown(access.block, box.shape, access.order, elements);
    Shape anchor = access.anchor;
    for (size_t d = 0; d < part.size(); ++d) {
        anchor[d] = part[d] < box.shape[d] ? anchor[d] : box.origin[d];
    }
    return {box, part, access.order, anchor};
}

int64_t largest_cut(const Access& access, const Shape& shape, int64_t elements) {
    return std::min(element_count(shape),
                    std::max(elements, element_count(clamp_to(access.block, shape))));
}

Shape current_shape(const Source& source) {
    Shape shape = source.info.shape;
    if (source.info.growing_axis) {
        shape[*source.info.growing_axis] = source.frames();
    }
    return shape;
}

} // namespace dicer
