#pragma once

#include "core/system/resources.h"

#include <thread>

namespace dicer {

// One task's part of the bytes that the run has to do.
class ProgressShare {
public:
    ProgressShare(Progress& run, int64_t bytes) : run_(run), bytes_(bytes) {}

    void reach(int64_t bytes);
    // Until the thread is stopped, which must come before any other call.
    std::jthread follow(const Progress& own);

private:
    Progress& run_;
    int64_t bytes_;
    int64_t shown_ = 0;
};

} // namespace dicer
