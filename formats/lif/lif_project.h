// What the XML of a LIF file says.
#pragma once

#include "core/dataset/json.h"
#include "formats/lif/lif_channels.h"

#include <string>
#include <vector>

namespace dicer::lif {

// The values of `DimID`.
enum DimensionId {
    x_dimension = 1,
    y_dimension,
    z_dimension,
    time_dimension,
    emission_dimension,
    rotation_dimension,
    xt_slice_dimension,
    t_slice_dimension,
    excitation_dimension,
    tile_dimension,
    loop_dimension,
};

struct Dimension {
    int64_t id = 0;
    int64_t count = 0;
    int64_t stride = 0;
    double origin = 0;
    double length = 0; // from the first sample to the last
    std::string unit;
};

// In meters.
struct StagePlace {
    double x = 0;
    double y = 0;
};

struct ImageElement {
    std::string path; // with its folders
    std::string block_id;
    bool is_empty = false; // it is said to have no pixels
    std::vector<Dimension> dimensions;
    std::vector<Channel> channels;
    std::vector<StagePlace> places; // of its tiles, or of itself; there may be too few
    Json stage_turns;               // how the stage's axes lie in the picture, unless they agree
    std::string xml;                // only if asked for

    int64_t tile_count() const;
};

// Any element whose block holds something other than an image.
struct OtherElement {
    std::string path;
    std::string block_id;
    bool is_photon_list = false;
};

struct Project {
    int64_t version = 0;
    std::vector<ImageElement> images;
    std::vector<OtherElement> others;
};

// Parses `xml` where it lies, and leaves it changed.
Project read_project(std::string& xml, bool with_image_xml);

} // namespace dicer::lif
