// Where the elements are moved: on the CPU, or on a device that takes over the same stages.
#pragma once

#include "core/kernels/element_kernels.h"
#include "core/pipeline/ring.h"
#include "core/pipeline/sweep_plan.h"

namespace dicer {

// What a sweep works on. All three outlive it.
struct Work {
    const Sweep& sweep;
    const Target& target;
    const Source& source;
};

// One thread's buffers, and the stages that use them.
class Lane : public ElementKernels {
public:
    // Makes `piece` of a filled slot ready to encode, and reduces it into `reduced` if there is
    // one. A device gets each block as one piece.
    virtual void reduce(const Box& piece, Slot& slot, Slot* reduced) = 0;

    // Makes the batch's chunks from its boxes. It is done with the slot when it returns.
    virtual void encode(Batch& batch) = 0;
};

// What the lanes of one sweep share.
class Stages {
public:
    virtual ~Stages() = default;

    // Memory for a slot that the source's readers can write, or null if they will not.
    virtual std::byte* attach(Slot& slot, int64_t bytes) = 0;
    virtual std::unique_ptr<Lane> open_lane() = 0;
};

std::unique_ptr<Stages> cpu_stages(const Work& work);

// A device other than the CPU.
class Device {
public:
    virtual ~Device() = default;

    virtual std::string name() const = 0;
    // The device memory that a sweep takes. Fails if there is not that much.
    virtual int64_t reserve(const Sweep& sweep, const Target& target) const = 0;
    virtual std::unique_ptr<Stages> stages(const Work& work) const = 0;
};

// The part of a piece that exists, and the box of the next level that it becomes.
std::pair<Box, Box> reduction_boxes(const Work& work, const Box& piece);

// One of the arrays that a chunk is stored as: all of its elements, or a field of a union.
struct ChunkArray {
    std::optional<Field> field;
    int64_t element_bytes = 0;
    int64_t shuffle_bytes = 0; // the size of the numbers in it
    Value fill;
};

std::vector<ChunkArray> chunk_arrays(const Target& target, const ElementType& type);

} // namespace dicer
