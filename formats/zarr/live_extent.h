#pragma once

#include "core/array/shape.h"

#include <functional>
#include <map>
#include <mutex>

namespace dicer::zarr {

// Follows how far along one axis every file of an array is finished. Any thread may use it.
class LiveExtent {
public:
    // `publish` hears of each new extent, one call at a time.
    LiveExtent(const Shape& shape, const Shape& file, size_t axis,
               std::function<void(int64_t)> publish);

    // A stream may end inside its last files, so only what was placed counts.
    void note_chunk(const Box& box);
    void note_file(const Shape& corner);

private:
    size_t axis_;
    int64_t depth_;
    int64_t files_per_slab_;
    std::function<void(int64_t)> publish_;
    std::mutex mutex_;
    int64_t placed_ = 0;
    int64_t finished_slabs_ = 0;
    std::map<int64_t, int64_t> finished_files_;
};

} // namespace dicer::zarr
