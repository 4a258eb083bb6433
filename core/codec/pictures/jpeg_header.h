// JPEG's marker segments (ITU-T T.81, annex B), for the processes that libjpeg-turbo 2 lacks.
#pragma once

#include "core/codec/pictures/jpeg_huffman.h"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace dicer {

struct JpegComponent {
    int64_t id = 0;
    int64_t across = 1; // sampling factors
    int64_t down = 1;
    size_t quantiser = 0;
};

struct JpegScan {
    struct Part {
        size_t component = 0;
        size_t dc_table = 0;
        size_t ac_table = 0;
    };
    std::vector<Part> parts;
    int predictor = 0;       // of a lossless scan
    int point_transform = 0; // the low bits that it leaves out
};

// All that the segments so far have defined.
struct JpegHeader {
    enum class Process { none, sequential, lossless, other };

    Process process = Process::none;
    int bits = 0;
    int64_t width = 0;
    int64_t height = 0;
    std::vector<JpegComponent> components;
    std::array<std::optional<std::array<int32_t, 64>>, 4> quantisers; // in zigzag order
    std::array<std::optional<HuffmanTable>, 4> dc_tables;
    std::array<std::optional<HuffmanTable>, 4> ac_tables;
    int64_t restart_interval = 0;
    bool has_jfif = false;
    std::optional<int64_t> adobe_transform;

    // Takes segments off the front of `stream`, up to the data of the next scan, if there is one.
    std::optional<JpegScan> read_to_scan(ConstBytes& stream);
};

// Whether the stream's frame is lossless or deeper than 8 bits.
bool is_deep_jpeg(ConstBytes stream);

} // namespace dicer
