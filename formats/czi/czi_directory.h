// The list of a file's subblocks, each of which is a tile or a plane with its coordinates.
#pragma once

#include "core/array/element_type.h"
#include "formats/czi/czi_segments.h"

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace dicer::czi {

enum Dimension : size_t {
    // These three part a file into images.
    scene,
    acquisition_block,
    view,
    mosaic_tile,
    // An image's axes, in their order.
    rotation,
    illumination,
    phase,
    time_point,
    channel,
    depth,
    row,
    column,
};
inline constexpr std::string_view dimension_letters = "SBVMRIHTCZYX";
inline constexpr std::array plane_dimensions{rotation,   illumination, phase,
                                             time_point, channel,      depth};

using Coordinates = std::array<int32_t, dimension_letters.size()>;
inline constexpr int32_t no_scene = std::numeric_limits<int32_t>::min();

enum CompressionCode : int32_t {
    uncompressed = 0,
    jpeg = 1,
    lzw = 2,
    lossless_jpeg = 3,
    jpeg_xr = 4,
    zstd0 = 5,
    zstd1 = 6, // has a header before the frame
    chunked = 7,
    first_of_cameras = 100,
};

struct PixelType {
    std::string_view name;
    ElementType type;
    int64_t samples = 1; // blue first
};

// Fails if dicer does not know it.
PixelType pixel_type_numbered(int32_t number);

// What many subblocks have in common.
struct Outline {
    int32_t pixel_type = 0;
    int32_t compression = 0;
    bool is_marked_as_level = false;
    Coordinates size{};   // on the canvas
    Coordinates stored{}; // differs only in x and y
    std::string nesting;  // the letters of the dimensions that are longer than 1, fastest first

    bool is_resampled() const { return size != stored; }
};

struct Subblock {
    int64_t position = 0;
    Coordinates start{};
    uint32_t outline = 0;
};

struct Directory {
    std::vector<Subblock> subblocks;
    std::vector<Outline> outlines;
    ByteRange entries;

    const Outline& outline_of(const Subblock& subblock) const { return outlines[subblock.outline]; }
};

// Empty if there is no directory there, or the file ends within it.
std::optional<Directory> read_directory(const File& file, const FileHeader& header);
// From the entries that whole subblocks begin with.
Directory rebuilt_directory(const File& file, const FileHeader& header);

} // namespace dicer::czi
