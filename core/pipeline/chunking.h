// Chooses the chunks, shards and levels that the user left open.
#pragma once

#include "core/pipeline/target.h"

namespace dicer {

// As the user typed them. Empty means not given.
struct ChunkingOptions {
    std::string chunk;
    std::string shard;
    std::string levels;
    std::string halve;
    std::string downsample;
    std::string round;
    bool labels = false;
    // If not empty, the axes that are halved unless the user says otherwise.
    AxisOrder usual_halved;
    // The shape that --chunk gpu-tile stands for.
    std::function<Shape(const ArrayInfo&)> gpu_tile;
};

inline constexpr int64_t max_chunks_per_shard = 4 * MiB;

// Fills in `levels` and `pyramid`.
Target chunked_target(const ArrayInfo& info, const ChunkingOptions& options);

} // namespace dicer
