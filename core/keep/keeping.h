// Stores the rest of a source, beside its conversion.
#pragma once

#include "core/keep/range_list.h"

#include <future>
#include <thread>

namespace dicer {

// What a `Keeping` holds, with its ranges and its writer.
inline constexpr int64_t keeping_bytes = range_list_bytes + rest_writer_bytes + 2 * MiB;

struct KeptRest {
    WayBack way_back = WayBack::none;
    int64_t stored_bytes = 0;
    std::vector<FileEnd> hashes; // of the files that are neither folders nor links
};

// Reads and hashes the files on a thread of its own, which stops when this goes.
class Keeping {
public:
    // `files` must outlive it. Without `has_thread`, `finish` does the work.
    Keeping(Keep keep, const std::vector<SourceFile>& files, RangeList ranges,
            std::unique_ptr<RestWriter> writer, bool has_thread);

    // Waits until the rest is stored. Call it after the arrays have been read, as it fails if a
    // file has changed by then.
    KeptRest finish();

private:
    const std::vector<SourceFile>& files_;
    std::packaged_task<KeptRest(std::stop_token)> task_; // until it starts
    std::future<KeptRest> kept_;
    std::jthread thread_;
};

} // namespace dicer
