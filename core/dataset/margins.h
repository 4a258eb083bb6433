// The bytes before and after each frame of an image, where cameras put counters and timestamps.
// They travel with the image's description, and an output stores each kind as an array of its own.
#pragma once

#include "core/dataset/description.h"
#include "core/verify/verify.h"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer {

inline constexpr std::string_view headers_name = "frame_headers";
inline constexpr std::string_view trailers_name = "frame_trailers";
inline constexpr int64_t most_margin_bytes = MiB;

// Fills `out` for the frame that holds this point of the image. For one thread.
using ReadMargin = std::function<void(const Shape& point, Bytes out)>;

struct Margin {
    std::string name; // one of those two
    int64_t bytes = 0;
    AxisOrder axes; // of the image, that count its frames; in ascending order
    std::function<ReadMargin()> open;
    std::string array;         // what --array calls it, if it is an output's
    bool is_only_copy = false; // it came through a pipe
    // If set, reads a stream on to the end of the frame that it is in. Nothing else may be reading.
    std::function<void()> settle;
};

// Null if there are none.
Margins margins_of(std::vector<Margin> all);
const std::vector<Margin>& listed(const Margins& margins);
// Null if it has none of that name.
const Margin* margin_named(const Margins& margins, std::string_view name);
// "the frame headers".
std::string margin_title(std::string_view name);
// "frame_headers (16 bytes each)"; empty if there are none.
std::string margins_text(const Margins& margins);
// Whether they have the same names, sizes and axes.
bool are_alike(const Margins& a, const Margins& b);

// Whether these can be the axes that count the frames of an image.
bool are_frame_axes(const AxisOrder& axes, const ArrayInfo& image);
// The axes that count the frames, and then one of bytes.
ArrayInfo margin_info(const Margin& margin, const ArrayInfo& image);
PlainArray plain_margin(const Margin& margin, const ArrayInfo& image);

// Reads a stream on to the end of the plane that it is in.
void settle_margins(const Margins& margins);

// Says that they are left behind, and has that fail a proof.
void note_dropped_margins(Description& description, const Margins& margins);

// One check for each margin that both images have.
std::vector<Check> compare_margins(const Margins& source, const ArrayInfo& source_image,
                                   const Description& output, const Resources& resources);

// What an image's record says of one margin.
struct RecordedMargin {
    std::string name;
    std::string path;
    AxisOrder axes;
};

// `array` is the way from the image's own path to the margin's.
void record_margin(Json& record, const Margin& margin, const std::string& array);
// Those that lie within the container, for the image at `path`.
std::vector<RecordedMargin> recorded_margins(const Json& record, const std::string& path);
// Whether this is the record of a margin's own array.
bool is_margin_record(const Json& record);
// That record.
Json margin_record(const Margin& margin, const ArrayInfo& image, bool is_final);

} // namespace dicer
