#pragma once

#include "core/codec/encode.h"
#include "core/kernels/box_copier.h"
#include "core/pipeline/schedule.h"

namespace dicer {

// One thread's buffers and codec state, and the stages that use them.
class Worker {
public:
    Worker(const Sweep& sweep, const Target& target, const Source& source, Sink& sink);

    void run(const Job& job);

private:
    void reduce(const Job& job);
    void encode(Batch& batch);
    void encode_array(Batch& batch, const ChunkId& id, ConstBytes chunk, ConstBytes fill,
                      Bytes out);

    const Sweep& sweep_;
    const Target& target_;
    const Source& source_;
    Sink& sink_;
    std::unique_ptr<Reader> reader_;
    BoxCopier copier_;
    Buffer chunk_;
    Buffer field_;
    std::vector<Encoder> encoders_; // one for each field
};

} // namespace dicer
