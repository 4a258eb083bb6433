// The list, in a recovery folder, of where each chunk of a stream's level 0 lies. No format has an
// index that survives every failure, so this stands in for them all.
#pragma once

#include "core/dataset/output.h"
#include "core/job/stream/file_series.h"

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace dicer {

// One line of the list.
struct LoggedChunk {
    size_t field = 0;
    Shape origin;
    int64_t frames = 0; // that it holds
    // In a series of files in the recovery folder or else, with this ending added to its name, in
    // the output.
    bool is_diverted = false;
    ChunkPlace place;
    uint32_t checksum = 0;
};

// The series of files that holds the list.
inline constexpr const char* chunk_log_name = "chunks";

// It covers the chunk's position too, so that a damaged line puts nothing in the wrong place.
uint32_t logged_checksum(const LoggedChunk& chunk, ConstBytes stored);
// Empty if the line is damaged, or was cut short.
std::optional<LoggedChunk> parse_logged_chunk(std::string_view line);

// Any thread may use it.
class ChunkLog {
public:
    ChunkLog(const Path& folder, const Path& output, size_t frame_axis);

    // For a chunk that the output has taken. One that is all fill has no bytes and no place.
    void note(const ChunkId& id, ChunkPlace place, ConstBytes bytes);
    // Stores the chunk in the recovery folder.
    void divert(const ChunkId& id, ConstBytes bytes);
    // The same for a chunk that lacks its last frames. These two come from one thread, and the
    // drafts of one round stay until the next has ended.
    void draft(const ChunkId& id, ConstBytes bytes);
    void end_drafts();

private:
    void store(FileSeries& series, const ChunkId& id, ConstBytes bytes);
    void add_line(const ChunkId& id, const ChunkPlace& place, ConstBytes bytes);

    std::string output_;
    size_t frame_axis_;
    FileSeries lines_;
    FileSeries diverted_;
    std::array<FileSeries, 2> drafts_;
    size_t round_ = 0;
    bool has_drafts_ = false; // of this round
};

} // namespace dicer
