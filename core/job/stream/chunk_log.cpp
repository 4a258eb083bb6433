#include "core/job/stream/chunk_log.h"

#include "core/array/text.h"
#include "core/codec/checksum.h"

#include <utility>
#include <vector>

namespace dicer {
namespace {

constexpr const char* in_output_mark = "output";

std::string position_text(const LoggedChunk& chunk) {
    return fmt::format("{} {} {}", chunk.field, to_text(chunk.origin, ","), chunk.frames);
}

} // namespace

uint32_t logged_checksum(const LoggedChunk& chunk, ConstBytes stored) {
    return crc32c_of(bytes_of(position_text(chunk))) ^ (stored.empty() ? 0 : crc32c_of(stored));
}

std::optional<LoggedChunk> parse_logged_chunk(std::string_view line) {
    constexpr size_t word_count = 7;
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() != word_count || words[6].find("..") != std::string::npos) {
        return std::nullopt;
    }
    bool is_sound = true;
    const auto number = [&](const std::string& word) {
        const int64_t value = to_number<int64_t>(word).value_or(-1);
        is_sound = is_sound && value >= 0 && value <= max_array_bytes;
        return value;
    };
    LoggedChunk chunk{.field = static_cast<size_t>(number(words[0])),
                      .frames = number(words[2]),
                      .is_diverted = !words[6].starts_with(in_output_mark),
                      .place = {.offset = number(words[3]), .size = number(words[4])},
                      .checksum = static_cast<uint32_t>(number(words[5]))};
    chunk.place.file = chunk.is_diverted ? Path(words[6]).filename().string()
                                         : words[6].substr(std::string_view(in_output_mark).size());
    for (const std::string& word : split(words[1], ',')) {
        chunk.origin.push_back(number(word));
    }
    return is_sound ? std::optional(std::move(chunk)) : std::nullopt;
}

ChunkLog::ChunkLog(const Path& folder, const Path& output, size_t frame_axis)
    : output_(output), frame_axis_(frame_axis), lines_(folder / chunk_log_name),
      diverted_(folder / "diverted"), drafts_{FileSeries(folder / "even-drafts"),
                                              FileSeries(folder / "odd-drafts")} {}

// The line break comes first, so that a line which was cut short does not spoil the next.
void ChunkLog::add_line(const ChunkId& id, const ChunkPlace& place, ConstBytes bytes) {
    const LoggedChunk chunk{
        .field = id.field, .origin = id.box.origin, .frames = id.box.shape[frame_axis_]};
    lines_.append(
        bytes_of(fmt::format("\n{} {} {} {} {}", position_text(chunk), place.offset, place.size,
                             logged_checksum(chunk, bytes.first(place.size)), place.file)));
}

void ChunkLog::store(FileSeries& series, const ChunkId& id, ConstBytes bytes) {
    add_line(id,
             {.file = series.name().filename(),
              .offset = series.append(bytes),
              .size = std::ssize(bytes)},
             bytes);
}

void ChunkLog::note(const ChunkId& id, ChunkPlace place, ConstBytes bytes) {
    place.file.replace(0, output_.size(), in_output_mark);
    add_line(id, place, bytes);
}

void ChunkLog::divert(const ChunkId& id, ConstBytes bytes) { store(diverted_, id, bytes); }

void ChunkLog::draft(const ChunkId& id, ConstBytes bytes) {
    has_drafts_ = true;
    store(drafts_.at(round_ % 2), id, bytes);
}

void ChunkLog::end_drafts() {
    if (std::exchange(has_drafts_, false)) {
        drafts_.at(++round_ % 2).clear();
    }
}

} // namespace dicer
