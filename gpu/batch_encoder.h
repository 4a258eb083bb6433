#pragma once

#include "core/codec/encode.h"
#include "core/pipeline/device.h"
#include "gpu/queue.h"

namespace dicer::gpu {

// What nvCOMP compresses of each chunk: Blosc's splits, or all of it for plain zstd.
struct Compressing {
    Algorithm algorithm;
    std::optional<BloscFrame> frame;
    std::vector<BloscFrame::Split> splits;
    size_t longest = 0;
};

// Empty if the CPU compresses these chunks.
std::optional<Compressing> device_compression(const Gpu& gpu, const Codec& codec,
                                              const ChunkArray& array, int64_t chunk_bytes);

// Turns chunks of one array in device memory into encoded ones on the host. For one thread.
class BatchEncoder {
public:
    BatchEncoder(Queue& queue, const Target& target, ChunkArray array);

    // Chunk n goes to `outs[n]`, which is then cut to its size. It waits for the stream.
    void encode(const Chunks& chunks, std::span<Bytes> outs);

private:
    // One of these for each split of each chunk: where it is, compressed or else only shuffled.
    std::vector<Extent> compress(const Compressing& compressing, const Chunks& chunks);
    ConstBytes download(std::vector<Extent>& extents, int64_t room);
    size_t assemble(const Compressing& compressing, std::span<const Extent> extents,
                    ConstBytes downloaded, Bytes out) const;

    Queue& queue_;
    const Target& target_;
    ChunkArray array_;
    Encoder encoder_;
};

} // namespace dicer::gpu
