#pragma once

#include "core/codec/encode.h"
#include "core/pipeline/device.h"
#include "gpu/frame_batch.h"

#include <optional>
#include <vector>

namespace dicer::gpu {

// The device memory that encoding takes for each chunk of a batch, beside the chunk itself.
int64_t encoding_bytes(const Codec& codec, const ChunkArray& array, int64_t chunk_bytes);

// Turns chunks of one array in device memory into the bytes that the CPU's `Encoder` makes of them.
// The device compresses where dicer has its own encoder. For one thread.
class BatchEncoder {
public:
    BatchEncoder(Queue& queue, const Target& target, ChunkArray array);

    // Chunk n goes to `outs[n]`, which is then cut to its size. It waits for the stream.
    void encode(const Chunks& chunks, const Grid& grid, std::span<Bytes> outs);

    // The inputs of a chunk's zstd frames: Blosc's splits, or else all of it. There are none if the
    // CPU compresses it.
    struct Framing {
        std::optional<BloscFrame> blosc;
        std::vector<BloscFrame::Split> splits;
    };

private:
    // How one frame comes down: made, or as its input, for libzstd or to be stored as it is.
    struct Delivery {
        enum class Form { made, handed_over, incompressible };

        Form form;
        size_t frame;
        size_t first_extent;
    };

    std::vector<ConstBytes> frame_inputs(const Framing& framing, const Chunks& chunks);
    static std::vector<Delivery> plan_deliveries(const Framing& framing, const FrameBatch& frames,
                                                 std::span<const ConstBytes> inputs, size_t chunk,
                                                 std::vector<Extent>& extents);
    size_t assemble(const Framing& framing, const FrameBatch& frames,
                    std::span<const Delivery> deliveries, std::span<const Extent> extents,
                    ConstBytes downloaded, Bytes out) const;

    Queue& queue_;
    const Target& target_;
    ChunkArray array_;
    Encoder encoder_;
    Compress libzstd_;
};

} // namespace dicer::gpu
