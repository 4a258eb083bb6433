#pragma once

#include "core/pipeline/target.h"

namespace dicer {

// One walk over a source.
struct SweepGoal {
    ArrayInfo info;
    Access access;
    size_t level = 0;     // which level the source is
    bool stores = true;   // write that level
    bool reduces = false; // write the next one
    bool on_device = false;
    bool parts_frames = false; // a block may be less than one frame of a stream
};

// How that walk is cut up. Each of the four shapes is a multiple of the one before, or is cut off
// by the array's edge.
struct Sweep {
    SweepGoal goal;
    Shape piece; // read, and reduced while in cache, by one thread
    Shape block; // fills one slot of the ring: whole chunks
    Shape group; // reduces to whole chunks of the next level
    Shape task;  // whole shards of both levels
    AxisOrder walk;
    int threads = 1;
    int slots = 1;   // for each of the two levels
    int batches = 1; // buffers of encoded chunks
    int64_t batch_chunks = 1;
    int64_t memory = 0;
    double cost = 1; // bytes read or decoded for each byte that is needed
};

// The cheapest sweep within `memory` or, if there is none, the smallest.
Sweep plan_sweep(const SweepGoal& goal, const Target& target, int threads, int64_t memory);

// `block` widened as far as a sequential source or an in-order target demands.
Shape walkable(Shape block, const SweepGoal& goal, const Target& target);

// How many times over the source's blocks are decoded along one axis, if it is read `extent` at a
// time.
double rereading(const SweepGoal& goal, size_t axis, int64_t extent);

// A bound on the tables, indices and elements that one thread has on their way to and from a
// device.
int64_t exchange_bytes(const Sweep& sweep);

// The memory for the indexes of the shards that are open at one time.
int64_t open_index_bytes(const Sweep& sweep, const Target& target);

// The room that one chunk of `level` needs in a batch.
int64_t batch_bytes_per_chunk(const SweepGoal& goal, const Target& target, size_t level);

} // namespace dicer
