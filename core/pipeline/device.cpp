#include "core/pipeline/device.h"

namespace dicer {

std::pair<Box, Box> reduction_boxes(const Work& work, const Box& piece) {
    const Pyramid& pyramid = work.target.pyramid;
    const Shape& factors = pyramid.factors[work.sweep.goal.level];
    const Shape shape = current_shape(work.source);
    const Box present = intersection(piece, whole(shape));
    return {present,
            intersection({block_index(present.origin, factors), grid_shape(present.shape, factors)},
                         whole(reduced_shape(shape, factors, pyramid.round_down)))};
}

std::vector<ChunkArray> chunk_arrays(const Target& target, const ElementType& type) {
    if (target.fields.empty()) {
        return {{std::nullopt, type.bytes, type.bytes, target.fill}};
    }
    std::vector<ChunkArray> arrays;
    for (const Field& field : target.fields) {
        const int selector = field.only_selector;
        arrays.push_back({field, field.bytes,
                          selector < 0 ? field.bytes : type.members[selector].part_bytes,
                          Value(1)});
    }
    return arrays;
}

} // namespace dicer
