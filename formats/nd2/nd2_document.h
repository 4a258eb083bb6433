// An ND2 file whose map and metadata have been read.
#pragma once

#include "formats/nd2/nd2_chunks.h"
#include "formats/nd2/nd2_frame_format.h"
#include "formats/nd2/nd2_loops.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dicer::nd2 {

// The frames of one array.
struct Position {
    int64_t number = 0;
    std::vector<size_t> frames; // their places in the chunk index
    Shape extents;              // how far they reach along each loop; 1 along those of positions
    std::optional<StagePoint> stage;
};

struct Nd2Document {
    std::shared_ptr<const File> file;
    ChunkIndex chunks;
    FrameFormat format;
    Channels channels;
    double pixel_width = 0; // in micrometers; 0 if unknown
    double pixel_height = 0;
    std::vector<Loop> loops;
    std::vector<Position> positions;
    std::vector<double> times; // of the frames in the chunk index, in milliseconds; may be empty
    Description common;
};

Nd2Document read_nd2_document(std::shared_ptr<const File> file, bool lenient);

// A chunk with a number for each frame; empty if there is none.
std::vector<double> frame_column(const Nd2Document& document, const std::string& name);

} // namespace dicer::nd2
