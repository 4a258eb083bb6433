#pragma once

#include "core/dataset/dataset.h"

#include <functional>

namespace dicer::hdf5 {

// Arrays that continue one another along their first axis.
struct FrameParts {
    Shape starts{0};                          // of each part, and then the end of the last
    std::function<Dataset(size_t part)> open; // on any thread
    int64_t reader_bytes = 0;                 // the most that reading any of them takes
};

// Each reader has one part open at a time.
Dataset joined_frames(Description description, const FrameParts& parts);

} // namespace dicer::hdf5
