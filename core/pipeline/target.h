#pragma once

#include "core/array/pyramid.h"
#include "core/array/value.h"
#include "core/codec/codec.h"
#include "core/kernels/union_body.h"
#include "core/pipeline/source.h"

namespace dicer {

struct Copying;

// How one level is cut up.
struct Grid {
    Shape chunk;
    Shape shard;     // chunks that share a file, in elements; empty if there are no shards
    AxisOrder order; // how the axes are nested within a chunk
};

// What an output wants from the pipeline: a plain value, known before anything is written.
struct Target {
    std::vector<Grid> levels;
    Pyramid pyramid;
    Codec codec;
    Value fill;
    // For a union, the arrays that each chunk is split into. Their fill is zero.
    std::vector<Field> fields;
    bool skips_fill = false; // a chunk that is all fill arrives with no bytes
    bool in_order = false;   // chunks must arrive in C order, as for a pipe
    // A stream's frame may be stored before all of it has come; see `Sink::reopen_cut`.
    bool takes_back = false;
    // Set if someone waits for a stream's frames: the most seconds until each is shown.
    std::optional<double> publish_every;
    // Set under --codec copy. `codec` is then for the levels that are not copied.
    std::shared_ptr<const Copying> copying;
};

struct ChunkId {
    size_t level = 0;
    size_t field = 0;
    Box box; // the elements that exist; the rest of the chunk is padding
};

// Takes an output's encoded chunks.
class Sink {
public:
    using Write = std::function<void(ConstBytes)>;

    virtual ~Sink() = default;

    // Called for one chunk at a time, in the plan's order, so it should only choose a position. The
    // write that it returns, if any, gets the same bytes later, on any thread.
    virtual Write place(const ChunkId& id, ConstBytes encoded) = 0;

    // Whether some chunks are stored already, or are another process's to store.
    virtual bool is_selective() const { return false; }
    // Finds out which those are, before a sweep makes this box of the level.
    virtual void survey(size_t /*level*/, const Box& /*box*/, int /*threads*/) {}
    // Whether any chunk that meets `box` is still wanted. Others may be placed all the same. It is
    // asked under the schedule's lock, so it answers from the survey and waits for nothing.
    virtual bool wants(size_t /*level*/, const Box& /*box*/) { return true; }

    // These two come from one thread, while others place and write a stream's chunks.
    // A chunk of level 0 as far as its frames have come. It stands in during the next `show`, and
    // is not placed before that returns.
    virtual void draft(const ChunkId& /*id*/, ConstBytes /*encoded*/) {}
    // So many frames of level 0 are written or drafted. Returns how many its readers now see.
    virtual int64_t show(int64_t /*frames*/) { return 0; }

    // A stream has broken off in a frame that is partly written. Reads level 0 back, as an array
    // of a shape that includes that frame. Empty unless the target `takes_back`.
    virtual std::optional<Source> reopen_cut(const Shape& /*shape*/) { return std::nullopt; }

    // All of the level's chunks are written. `info` has a stream's final shape, and what was
    // written past that is removed.
    virtual void finish_level(size_t /*level*/, const ArrayInfo& /*info*/) {}

    // Reads a finished level back, to make the next one.
    virtual Source reopen(size_t /*level*/) { fail("this output has only one level"); }

    // Writes what makes the output open as valid.
    virtual void finish(const ArrayInfo& /*info*/, const std::optional<StreamDigest>& /*digest*/) {}
};

} // namespace dicer
