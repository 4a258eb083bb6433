// Reads a stream's frames back from the chunks that its recovery folder lists.
#pragma once

#include "core/job/stream/recovery_folder.h"
#include "core/system/intake.h"
#include "core/system/resources.h"

#include <memory>

namespace dicer {

class LoggedFrames {
public:
    // Checks each chunk that holds a frame from `first` on against its checksum.
    LoggedFrames(const RecoveryFolder& folder, int64_t first, Progress& progress);

    // Every frame from `first` up to this one is whole.
    int64_t end() const;
    // An array of so many frames, in which a chunk that is not listed reads as fill.
    Source source(int64_t frames) const;
    // Makes leftover bytes of the leading planes of the next frame, if it came plane by plane.
    void keep_unfinished_frame(Intake& intake) const;

    class Index;

private:
    std::shared_ptr<const Index> index_;
};

} // namespace dicer
