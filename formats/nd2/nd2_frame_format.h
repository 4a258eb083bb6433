// What all frames of an ND2 file have in common.
#pragma once

#include "core/array/element_type.h"
#include "core/dataset/json.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer::nd2 {

struct FrameFormat {
    int64_t width = 0;
    int64_t height = 0;
    int64_t components = 0; // of all channels, which are interleaved
    int64_t pitch = 0;      // from one row to the next
    ElementType type;
    bool is_deflated = false;

    int64_t row_bytes() const { return checked_product(width * type.bytes, components); }
};

FrameFormat read_frame_format(const Json& attributes);
// The attributes are written last, so a crash leaves only the camera's settings. Empty unless those
// account for exactly this many bytes of pixels.
std::optional<FrameFormat> frame_format_from_camera(const Json& picture, int64_t frame_bytes);

struct Channels {
    int64_t count = 1;
    int64_t samples = 1; // 3 if each is in colour
    std::vector<std::string> names;
    std::vector<std::string> colours;
};

Channels read_channels(const Json& picture, int64_t components);

} // namespace dicer::nd2
