#pragma once

#include "core/system/file.h"

#include <functional>
#include <optional>
#include <vector>

namespace dicer::raw {

// The bytes of the frame that a stream is in, so that they can be kept if no output takes it.
class LastFrame {
public:
    static constexpr int64_t most_in_memory = 16 * MiB; // the rest waits in a temporary file

    // Frames begin at `first`, and the bytes before that count as one.
    LastFrame(int64_t first, int64_t frame_bytes, Path spill_folder);

    // Hears of all the stream's bytes, in order.
    void note(int64_t offset, ConstBytes bytes);
    // Hands them over, in order.
    void keep(const std::function<void(ConstBytes)>& take);

private:
    int64_t first_;
    int64_t frame_bytes_;
    Path spill_folder_;
    std::vector<std::byte> head_;
    std::optional<File> rest_;
    int64_t rest_bytes_ = 0;
};

} // namespace dicer::raw
