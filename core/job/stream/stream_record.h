// What `dicer recover` must know of a stream's conversion: record.json in its recovery folder.
#pragma once

#include "core/dataset/description.h"
#include "core/pipeline/target.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer {

inline constexpr int stream_record_version = 1;

// The array that an output was to hold, and how its chunks are made.
struct RecordedArray {
    ArrayInfo info;
    Value fill;
    Metadata metadata;
    Margins margins; // once parsed, they are only described
    Grid grid;       // of level 0, less its shards
    Codec codec;
    std::vector<Field> fields;
    bool is_one_frame = false; // of a stream that is split, so it counts only if it is whole

    size_t frame_axis() const { return info.growing_axis.value_or(0); }
};

struct StreamRecord { // NOLINT(bugprone-exception-escape): that of the JSON library's destructor
    Json flags;       // of the command, by name, as they were typed
    bool is_live = false;
    std::optional<int64_t> appended_to; // so many frames
    // If the stream is made of several: their pattern, and then their names.
    std::vector<std::string> pipes;
    std::optional<RecordedArray> array; // empty if the stream was copied to a file first
};

std::string stream_record_text(const StreamRecord& record);
// `name` is for messages.
StreamRecord parse_stream_record(const std::string& text, const std::string& name);

} // namespace dicer
