// The axes along which the frames of a file or a series lie.
#pragma once

#include "core/array/array_info.h"
#include "core/dataset/leniency.h"
#include "formats/dicom/frames.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace dicer::dicom {

using Vector = std::array<double, 3>;

// Where a frame lies, in the patient's coordinates and millimetres.
struct Placement {
    Vector corner;
    Vector along_row;
    Vector along_column;

    // The corner's distances along a row, along a column and along the normal.
    Vector in_own_axes() const;
};

std::optional<Placement> placement_of(const Frame& frame);
bool are_parallel(const Placement& a, const Placement& b);

struct FrameArrangement {
    std::vector<Frame> frames; // in C order of the axes; those that fit no place are left out
    Shape shape;               // empty for a single frame
    std::vector<Axis> axes;
    std::vector<std::string> channels;
    bool is_on_grid = true; // the axes' steps and the first frame's placement place every frame
    bool runs_backwards = false; // z runs against the normal
    std::vector<Doubt> doubts;
    std::vector<std::string> notices;
};

// `frames` are in the order of their files' names, and then as stored. Where a series, or a file
// that was cut short, lacks frames, that is a doubt. A whole file is read as it is.
FrameArrangement arrange_frames(std::vector<Frame> frames, const std::string& name,
                                bool may_lack_frames);

} // namespace dicer::dicom
