#pragma once

#include "core/codec/zstd/frame_encoder.h"
#include "gpu/queue.h"

#include <optional>
#include <vector>

namespace dicer::gpu {

// What one frame of this size adds to a batch.
struct FrameNeeds {
    int64_t blocks = 0;
    int64_t device_bytes = 0;
};

FrameNeeds frame_needs(size_t input_bytes);

// Many zstd frames, made by one launch. They stay on the device until their extents are fetched.
class FrameBatch {
public:
    // Starts the work. The inputs lie in `Chunks`. All else needs the stream to be synchronised.
    FrameBatch(Queue& queue, std::span<const ConstBytes> inputs, const zstd::Distances& distances);

    // As `FrameEncoder` gives it: nothing if libzstd should make it, as it does any short one.
    std::optional<size_t> size(size_t frame,
                               zstd::Handover handover = zstd::Handover::by_rule) const;

    // Appends the parts of a frame that has a size.
    void add_extents(size_t frame, std::vector<Extent>& extents) const;

    // Puts it together, once those parts are in `downloaded`. Returns its size.
    size_t write(size_t frame, std::span<const Extent> extents, ConstBytes downloaded,
                 Bytes out) const;

    const ZstdKernel& kernel() const { return kernel_; }

private:
    struct Frame {
        uint32_t input_bytes;
        size_t first_block;
        size_t end_block;
    };

    std::vector<Frame> frames_;
    std::vector<ZstdTask> tasks_;
    ZstdKernel kernel_;
    std::span<const ZstdResult> results_;
};

} // namespace dicer::gpu
