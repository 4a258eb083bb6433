// Stands between a stream and its outputs' sinks, and logs where each chunk of level 0 goes. When a
// write fails, it stops the stream and lets the pass run out, with the chunks that were still in
// memory diverted to the recovery folders. Only then does it raise the error.
#pragma once

#include "core/job/stream/recovery_folder.h"

#include <functional>
#include <memory>

namespace dicer {

class StreamGuard {
public:
    using CreateSink = std::function<std::unique_ptr<Sink>(const WorkingPlace&)>;

    // For the outputs that one pass writes. `stop` ends the stream, from any thread.
    // `is_whole` says whether a chunk of an output holds only frames that have come.
    StreamGuard(std::function<void()> stop, std::function<bool(const Box&)> is_whole);

    // The folder must outlive the sink.
    std::unique_ptr<Sink> guarded(const CreateSink& create, WorkingPlace place,
                                  const RecoveryFolder& folder);

    // For a pass that has ended before a sink could raise it.
    void raise_failure() const;

    struct Shared;

private:
    std::shared_ptr<Shared> shared_;
};

} // namespace dicer
