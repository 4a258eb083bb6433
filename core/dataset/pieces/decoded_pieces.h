#pragma once

#include "core/system/buffer.h"

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

namespace dicer {

// The pieces that were decoded last, for all threads. The tiles of a mosaic lie on no grid, so
// several of the boxes that are read meet each one.
class DecodedPieces {
public:
    struct Held {
        std::shared_ptr<const void> owner;
        ConstBytes bytes;
    };

    // It holds this many, and one more for each thread.
    explicit DecodedPieces(int64_t count) : count_(count) {}

    Held get(int64_t number, const std::function<ConstBytes()>& decode);

private:
    struct Slot {
        int64_t wanted = 0;
        std::mutex filling;
        std::optional<int64_t> held;
        Buffer buffer;
        Bytes bytes;
        int users = 0;
    };

    Slot& take(int64_t number);

    int64_t count_;
    std::mutex mutex_;
    std::list<Slot> recent_;
};

} // namespace dicer
