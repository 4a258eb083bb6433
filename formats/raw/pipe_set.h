#pragma once

#include "formats/raw/stream.h"

#include <string>
#include <vector>

namespace dicer::raw {

// How the bytes of several pipes make one stream.
struct Turns {
    int64_t skip = 0;        // at the start of each pipe
    int64_t turn_bytes = 0;  // that are taken from one before it is the next one's turn
    int64_t frame_bytes = 0; // of the stream; a number of turns
};

// Their writers may open them in any order. While one is silent, what comes on the others waits in
// temporary files, so that no writer is held up for good.
StreamInput pipes_in_turn(const std::vector<std::string>& paths, const Turns& turns,
                          const std::shared_ptr<Intake>& intake, const Path& spill_folder);

} // namespace dicer::raw
