// The scans of lossless JPEG and of 12-bit sequential JPEG, which libjpeg-turbo 2 does not decode.
#pragma once

#include "core/codec/pictures/jpeg_header.h"

#include <cstdint>
#include <vector>

namespace dicer {

// One component, at its own resolution.
struct JpegPlane {
    int64_t width = 0;
    int64_t height = 0;
    int64_t pitch = 0;
    int64_t step_across = 1; // how many of the picture's pixels a sample covers
    int64_t step_down = 1;
    std::vector<uint16_t> samples;
};

// Each fills the planes that `scan` names, and returns what follows its data.
ConstBytes decode_lossless_scan(const JpegHeader& header, const JpegScan& scan, ConstBytes data,
                                std::vector<JpegPlane>& planes);
ConstBytes decode_sequential_scan(const JpegHeader& header, const JpegScan& scan, ConstBytes data,
                                  std::vector<JpegPlane>& planes);

} // namespace dicer
