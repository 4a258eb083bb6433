// A stream's frame headers and trailers in its recovery folder: a file for each kind, with the
// frames' axis outermost.
#pragma once

#include "core/dataset/margins.h"
#include "core/job/stream/recovery_folder.h"

#include <mutex>
#include <optional>
#include <vector>

namespace dicer {

class MarginJournal {
public:
    // The folder must outlive it.
    explicit MarginJournal(const RecoveryFolder& folder);

    // On any thread, before a chunk of level 0 counts as kept. It stores the margins of the planes
    // that end in that chunk.
    void note(const Box& chunk);

private:
    struct Kind {
        Margin margin;
        ReadMargin read;
        std::optional<File> file;
    };

    void store(Kind& kind, const Box& planes) const;

    const RecoveryFolder& folder_;
    const RecordedArray& array_;
    std::mutex mutex_;
    std::vector<Kind> kinds_;
};

// Those that an earlier run has stored so, from this frame on.
Margins journalled_margins(const RecoveryFolder& folder, int64_t first);

} // namespace dicer
