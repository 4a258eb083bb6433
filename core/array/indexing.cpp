#include "core/array/indexing.h"

namespace dicer {

AxisOrder buffer_order(size_t rank, const Indexing& indexing) {
    AxisOrder order = c_order(rank);
    std::erase(order, indexing.axis);
    order.insert(indexing.levels_last ? order.end() : order.begin(), indexing.axis);
    return order;
}

ArrayInfo buffer_info(ArrayInfo field, const Indexing& indexing) {
    Axis& axis = field.axes[indexing.axis];
    axis = {.name = axis.name,
            .guessed = axis.guessed,
            .role = axis.role}; // the entries are no longer evenly spaced
    if (axis_role(axis) == 'c') {
        pick_channels(field, *indexing.indices);
    }
    field.shape[indexing.axis] = std::ssize(*indexing.indices);
    field.bytes(); // fails past the size limit
    return permuted(field, buffer_order(field.rank(), indexing));
}

} // namespace dicer
