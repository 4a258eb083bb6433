// dicer's own zstd encoder, for level 1. It writes standard frames, but searches for no matches: in
// a noisy array the only ones that pay are with the same place in the row or slice before.
#pragma once

#include "core/array/shape.h"
#include "core/codec/zstd/distances.h"

#include <memory>
#include <optional>

namespace dicer::zstd {

// What a `FrameEncoder` holds.
inline constexpr int64_t frame_encoder_bytes = 512 * KiB;

// Tests switch the rule off, to reach the encoder with every kind of data.
enum class Handover { by_rule, never };

// For one thread.
class FrameEncoder {
public:
    FrameEncoder();
    FrameEncoder(const FrameEncoder&) = delete;
    FrameEncoder& operator=(const FrameEncoder&) = delete;
    ~FrameEncoder();

    // `in` is not empty. Returns the frame's size, 0 if it does not fit in `out`, or nothing if
    // libzstd should make it.
    std::optional<size_t> encode(ConstBytes in, const Distances& distances, Bytes out,
                                 Handover handover = Handover::by_rule);

private:
    struct Workspace;
    std::unique_ptr<Workspace> workspace_;
};

} // namespace dicer::zstd
