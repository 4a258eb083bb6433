// When a stream's frames are shown to its sink's readers, and how, if their chunks are not full.
#pragma once

#include "core/pipeline/device.h"

#include <chrono>

namespace dicer {

// Whole files cost nothing more to show, so their frames are shown at once. Others wait as long as
// they may, since by then their files may be whole too.
class ShowingPace {
public:
    // Its sweep begins at frame `first`.
    ShowingPace(const Target& target, size_t axis, int64_t first);

    // How long to wait between two looks.
    std::chrono::duration<double> tick() const;
    // Whether a frame has waited so long that all that has come must be shown.
    bool is_due(int64_t received);
    // Whether it is then worth encoding chunks that lack their last frames.
    bool wants_draft() const;
    void note_draft(double seconds) { drafting_seconds_ = seconds; }
    // Of so many frames, those in whole files that someone waits for.
    int64_t in_whole_files(int64_t written) const;
    // Returns false if that is no more than before.
    bool advance_to(int64_t frames);

private:
    double patience_; // in seconds
    std::optional<int64_t> file_depth_;
    int64_t shown_;
    double drafting_seconds_ = 0; // of the last round
    std::optional<std::chrono::steady_clock::time_point> waiting_since_;
};

// Gives the sink a draft of each chunk of a slot that has some of the first `frames`.
void draft_chunks(const Work& work, Slot& slot, int64_t frames, Sink& sink);

} // namespace dicer
