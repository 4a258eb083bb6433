#include "formats/zarr/live_extent.h"

#include <algorithm>

namespace dicer::zarr {

LiveExtent::LiveExtent(const Shape& shape, const Shape& file, size_t axis,
                       std::function<void(int64_t)> publish)
    : axis_(axis), depth_(file[axis]), publish_(std::move(publish)) {
    Shape files = grid_shape(shape, file);
    files[axis] = 1;
    files_per_slab_ = element_count(files);
}

void LiveExtent::note_chunk(const Box& box) {
    const std::scoped_lock lock(mutex_);
    placed_ = std::max(placed_, box.end(axis_));
}

void LiveExtent::note_file(const Shape& corner) {
    const std::scoped_lock lock(mutex_);
    ++finished_files_[corner[axis_] / depth_];
    const int64_t before = finished_slabs_;
    while (finished_files_[finished_slabs_] == files_per_slab_) {
        finished_files_.erase(finished_slabs_++);
    }
    if (finished_slabs_ > before) {
        publish_(std::min(placed_, finished_slabs_ * depth_));
    }
}

} // namespace dicer::zarr
