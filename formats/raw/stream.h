#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/flat/flat_header.h"
#include "core/system/intake.h"

namespace dicer::raw {

// Where a stream's bytes come from. The calls are those of `Inlet`.
struct StreamInput {
    std::string name;
    std::function<size_t(Bytes)> read;
    std::function<void()> keep_rest;
    std::function<int64_t()> waiting;     // may be unset
    std::function<void(ConstBytes)> keep; // as leftover bytes; only with an intake
    // Set for several pipes. After `keep_rest`, it says how their lengths differ, if they do.
    std::function<std::string()> imbalance;
    std::shared_ptr<Intake> intake; // null if nothing is to be kept
    Path spill_folder;
    // Set if it reads ahead into memory of this size: makes leftover bytes of what it holds.
    std::function<void()> keep_held;
    int64_t held_bytes = 0;
};

StreamInput pipe_input(File pipe, const std::shared_ptr<Intake>& intake, const Path& spill_folder);

// Frames that are read as they come.
Dataset open_stream(StreamInput input, FlatHeader header);

// All that is left of the input, in a file.
File spool_bytes(const StreamInput& input);
// The same for its whole frames, if it has an intake, which hears of any other bytes. `header` then
// has the number that came.
File spool_frames(const StreamInput& input, FlatHeader& header);

} // namespace dicer::raw
