#include "formats/nd2/nd2_frame_format.h"

#include "core/dataset/metadata_tree.h"

#include <algorithm>
#include <array>

namespace dicer::nd2 {
namespace {

constexpr int64_t most_components = 4096;
constexpr int64_t colour_samples = 3;

enum Compression { zlib_frames = 0, lossy_frames = 1, plain_frames = 2 };

ElementType sample_type(int64_t bits, int64_t pixel_type) {
    constexpr int64_t unsigned_pixels = 1;
    if (bits != 8 && bits != 16 && bits != 32) {
        fail("its samples have {} bits, and dicer reads ND2 with 8, 16 or 32", bits);
    }
    // Older files do not state the kind, and have 32 bits only for floats.
    const bool is_float = bits == 32 && pixel_type != unsigned_pixels;
    return element_type(is_float ? Kind::real : Kind::unsigned_integer, bits / 8);
}

int64_t camera_extent(const Json& camera, const char* from, const char* to, const char* binning) {
    const Json& region = member(camera, "rectSensorUser");
    const double bin = std::max(1.0, number_at(member(camera, "fmtDesc"), binning));
    return static_cast<int64_t>(static_cast<double>(count_at(region, to) - count_at(region, from)) /
                                bin);
}

// Red is the lowest byte.
std::string plane_colour(const Json& plane) {
    const int64_t colour = count_at(plane, "uiColor");
    return colour == 0 ? ""
                       : fmt::format("{:02X}{:02X}{:02X}", colour & 0xFF, colour >> 8 & 0xFF,
                                     colour >> 16 & 0xFF);
}

// A plane of several components beside unlike planes gives a channel for each.
void add_plane(Channels& channels, const Json& plane, int64_t parts) {
    constexpr std::array sample_names{"blue", "green", "red"};
    constexpr std::array sample_colours{"0000FF", "00FF00", "FF0000"};
    const std::string name = text_at(plane, "sDescription");
    for (int64_t n = 0; n < parts; ++n) {
        if (parts == colour_samples) {
            channels.names.push_back(fmt::format("{} {}", name, sample_names.at(n)));
            channels.colours.emplace_back(sample_colours.at(n));
        } else {
            channels.names.push_back(parts == 1 ? name : fmt::format("{} {}", name, n));
            channels.colours.push_back(plane_colour(plane));
        }
    }
}

} // namespace

FrameFormat read_frame_format(const Json& attributes) {
    const int64_t compression = attributes.contains("eCompression")
                                    ? count_at(attributes, "eCompression")
                                    : int64_t{plain_frames};
    if (compression == lossy_frames) {
        fail("its frames have lossy compression, which dicer does not read; save it again from "
             "NIS-Elements, without compression or with the lossless kind");
    }
    if (compression > plain_frames) {
        fail("its frames have the unknown compression {}", compression);
    }
    FrameFormat format{.width = count_at(attributes, "uiWidth"),
                       .height = count_at(attributes, "uiHeight"),
                       .components = count_at(attributes, "uiComp"),
                       .pitch = count_at(attributes, "uiWidthBytes"),
                       .type = sample_type(count_at(attributes, "uiBpcInMemory"),
                                           count_at(attributes, "ePixelType")),
                       .is_deflated = compression == zlib_frames};
    if (format.components > most_components) {
        fail("its {} components are past the limit of {}", format.components, most_components);
    }
    if (format.height == 0 || format.row_bytes() == 0 || format.pitch < format.row_bytes()) {
        damaged("its frames are said to have {} rows of {} pixels with {} components, in {} bytes "
                "a row",
                format.height, format.width, format.components, format.pitch);
    }
    return format;
}

std::optional<FrameFormat> frame_format_from_camera(const Json& picture, int64_t frame_bytes) {
    constexpr int64_t row_alignment = 4;
    const Json& planes = member(picture, "sPicturePlanes");
    const auto settings = tree_items(member(planes, "sSampleSetting"));
    if (settings.empty()) {
        return std::nullopt;
    }
    const Json& camera = member(member(*settings.front(), "pCameraSetting"), "FormatQuality");
    const int64_t bits = count_at(member(camera, "fmtDesc"), "uiBpc");
    FrameFormat format{.width = camera_extent(camera, "left", "right", "dBinningX"),
                       .height = camera_extent(camera, "top", "bottom", "dBinningY"),
                       .components = count_at(planes, "uiCompCount"),
                       .type = element_type(Kind::unsigned_integer, bits > 8 ? 2 : 1)};
    if (bits == 0 || bits > 16 || std::min({format.width, format.height, format.components}) < 1 ||
        format.components > most_components) {
        return std::nullopt;
    }
    format.pitch = round_up(format.row_bytes(), row_alignment);
    return checked_product(format.pitch, format.height) == frame_bytes ? std::optional(format)
                                                                       : std::nullopt;
}

Channels read_channels(const Json& picture, int64_t components) {
    const Json& all = member(picture, "sPicturePlanes");
    std::vector<const Json*> planes = tree_items(member(all, "sPlaneNew"));
    if (planes.empty()) {
        planes = tree_items(member(all, "sPlane"));
    }
    const auto parts_of = [](const Json* plane) {
        return std::max<int64_t>(1, count_at(*plane, "uiCompCount"));
    };
    int64_t listed = 0;
    for (const Json* plane : planes) {
        listed += parts_of(plane);
    }
    Channels channels{.count = components};
    if (listed != components) {
        return channels;
    }
    if (std::ranges::count(planes, colour_samples, parts_of) == std::ssize(planes)) {
        channels = {.count = std::ssize(planes), .samples = colour_samples};
    }
    for (const Json* plane : planes) {
        add_plane(channels, *plane, parts_of(plane) / channels.samples);
    }
    return channels;
}

} // namespace dicer::nd2
