// Where the boxes of a sweep lie among a stream's frames.
#pragma once

#include "core/pipeline/source.h"

#include <optional>
#include <set>

namespace dicer {

// Empty unless the source is read from a stream. One output of a stream that is split along its
// frames does not grow: its first axis holds one frame, which may fail to come.
std::optional<size_t> frame_axis(const Source& source);

// As `current_shape`, and with no elements if that one frame has failed to come.
Shape arrived_shape(const Source& source);

// How many elements of its frame come before this point of a stream.
int64_t place_in_frame(const Source& source, Shape point);

// Counts the whole frames of a growing array as they pass through a sweep.
class FrameTally {
public:
    // The sweep begins at frame `first`.
    FrameTally(const Source& stream, int64_t first) : stream_(stream), received_(first) {}

    // Boxes come in the stream's order.
    void note_read(const Box& box);
    // From each `hold` until its `release`, the frames from that one on are not written.
    void hold(int64_t frame) { held_.insert(frame); }
    void release(int64_t frame) { held_.erase(held_.find(frame)); }

    int64_t received() const { return received_; }
    int64_t written() const;

private:
    const Source& stream_;
    int64_t received_;
    std::multiset<int64_t> held_;
};

} // namespace dicer
