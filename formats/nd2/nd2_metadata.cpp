#include "formats/nd2/nd2_metadata.h"

#include "core/dataset/header_fields.h"
#include "formats/nd2/nd2_records.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <set>
#include <string>
#include <utility>

namespace dicer::nd2 {
namespace {

constexpr const char* chunks_key = "nd2_chunks";
constexpr const char* times_key = "nd2_frame_times_ms";
constexpr const char* times_chunk = "CustomData|AcqTimesCache!";
constexpr int64_t most_kept_bytes = 8 * MiB;
constexpr size_t most_kept_chunks = 512;
constexpr size_t most_listed_times = 100'000;

// The layers that NIS-Elements has segmented.
bool is_mask(std::string_view name) {
    return name.starts_with("CustomDataSeq|") && name.find("Binary") != std::string_view::npos;
}

bool is_reduced_frame(std::string_view name) {
    return name.starts_with("CustomDataSeq|DownsampledColorData");
}

bool is_known_metadata(std::string_view name) {
    constexpr std::array prefixes{"ImageAttributes", "ImageCalibration", "ImageEvents",
                                  "ImageMetadata",   "ImageTextInfo",    "ReportObjects",
                                  "CustomData|",     "CustomDataVar|",   "CustomDataSeq|Auth"};
    return std::ranges::any_of(prefixes, [&](const char* each) { return name.starts_with(each); });
}

Json chunk_json(const std::string& name, const std::string& bytes) {
    if (bytes.starts_with('<')) {
        return is_utf8(bytes) ? Json(bytes) : bytes_json(bytes);
    }
    try {
        return name.find("LV") == std::string::npos ? bytes_json(bytes) : decode_record(bytes);
    } catch (const Error&) {
        return bytes_json(bytes);
    }
}

// A file may have several chunks for each frame, so those come last.
Json kept_chunks(const Nd2Document& document) {
    std::vector<std::pair<std::string, int64_t>> wanted;
    std::ranges::copy_if(document.chunks.others, std::back_inserter(wanted), [](const auto& chunk) {
        return !is_mask(chunk.first) && !is_reduced_frame(chunk.first);
    });
    std::ranges::stable_sort(wanted, {}, [](const auto& chunk) {
        return std::pair(sequence_number(chunk.first).value_or(0),
                         !chunk.first.starts_with("Image"));
    });
    wanted.resize(std::min(wanted.size(), most_kept_chunks));
    Json kept = Json::object();
    int64_t room = most_kept_bytes;
    for (const auto& [name, offset] : wanted) {
        const auto chunk = chunk_at(*document.file, offset);
        if (!chunk || chunk->name != name || 2 * chunk->data.size > room || !is_utf8(name)) {
            continue;
        }
        Json value = chunk_json(name, bytes_in(*document.file, chunk->data));
        room -= std::ssize(json_text(value));
        if (room >= 0) {
            kept[name] = std::move(value);
        }
    }
    return kept;
}

ByteRange time_range(const Chunk& frame) { return {frame.data.offset, frame_time_bytes}; }

double stored_time(const File& file, const Chunk& frame) {
    return HeaderFields{bytes_in(file, time_range(frame))}.number<double>(0);
}

// The list is one read, where the frames would take one each.
void read_times(Nd2Document& document) {
    const std::vector<FrameChunk>& frames = document.chunks.frames;
    const std::vector<double> listed = frame_column(document, times_chunk);
    if (std::ssize(listed) > frames.back().number) {
        for (const FrameChunk& frame : frames) {
            document.times.push_back(listed[frame.number]);
        }
    } else if (frames.size() <= most_listed_times) {
        Json times;
        for (const FrameChunk& frame : frames) {
            const Chunk chunk = expect_frame(*document.file, frame);
            document.times.push_back(stored_time(*document.file, chunk));
            times.push_back(real_json(document.times.back()));
        }
        keep_metadata(document.common, times_key, std::move(times));
    }
}

const Json& kept_part(const Nd2Document& document, const char* key) {
    static const Json none;
    return document.common.metadata ? member(*document.common.metadata, key) : none;
}

bool is_chunk_held(const Nd2Document& document, const std::string& name,
                   const Inventory& inventory) {
    const Json& kept = kept_part(document, chunks_key);
    return kept.contains(name) &&
           inventory.held.has(HeldMetadata::any_array, {chunks_key, name}, kept.at(name));
}

// Returns the numbers of the frames that were compared.
std::set<int64_t> account_for_frames(const Nd2Document& document,
                                     const std::vector<size_t>& positions, ByteLedger& ledger,
                                     Inventory& inventory) {
    const File& file = *document.file;
    std::set<int64_t> compared;
    for (const size_t position : positions) {
        for (const size_t n : document.positions[position].frames) {
            compared.insert(document.chunks.frames[n].number);
        }
    }
    const Json& own_list = kept_part(document, times_key);
    const bool holds_times =
        own_list.is_null()
            ? !document.times.empty() && is_chunk_held(document, times_chunk, inventory)
            : inventory.held.has(HeldMetadata::any_array, {times_key}, own_list);
    bool lacks_a_time = false;
    for (size_t n = 0; n < document.chunks.frames.size(); ++n) {
        const Chunk chunk = expect_frame(file, document.chunks.frames[n]);
        ledger.subtract(chunk.header);
        if (!compared.contains(document.chunks.frames[n].number)) {
            ledger.subtract(chunk.data); // its position is listed as an array that was left out
            continue;
        }
        const auto bits = std::bit_cast<uint64_t>(stored_time(file, chunk));
        lacks_a_time =
            lacks_a_time ||
            (bits != 0 && (!holds_times || bits != std::bit_cast<uint64_t>(document.times[n])));
        ledger.subtract(time_range(chunk));
    }
    if (lacks_a_time) {
        inventory.add_note("the times of the frames of " + file.name());
    }
    return compared;
}

// NIS-Elements saves changed metadata by appending it, and a new map.
void account_for_leftovers(const File& file, ByteLedger& ledger, Inventory& inventory) {
    for (const ByteRange& range : ledger.remainder()) {
        for (auto chunk = chunk_at(file, range.offset);
             chunk && (is_known_metadata(chunk->name) || chunk->name == map_name);) {
            inventory.add_note(
                fmt::format("an earlier chunk {} of {}", xml_safe(chunk->name), file.name()));
            ledger.subtract(chunk->header);
            ledger.subtract(chunk->data);
            const int64_t end = chunk->data.end();
            const ByteRange rest = without_zeros(file, {end, range.end() - end});
            chunk = rest.size > 0 ? chunk_at(file, rest.offset) : std::nullopt;
        }
    }
}

} // namespace

void read_metadata(Nd2Document& document) {
    keep_metadata(document.common, chunks_key, kept_chunks(document));
    read_times(document);
}

void account_for_chunks(const Nd2Document& document, const std::vector<size_t>& positions,
                        ByteLedger& ledger, Inventory& inventory) {
    const File& file = *document.file;
    for (const ByteRange& range : document.chunks.structure) {
        ledger.subtract(range);
    }
    const std::set<int64_t> compared = account_for_frames(document, positions, ledger, inventory);
    const int64_t frame_bytes = checked_product(document.format.pitch, document.format.height);
    for (const auto& [name, offset] : document.chunks.others) {
        const Chunk chunk = expect_chunk(file, offset, name);
        ledger.subtract(chunk.header);
        ledger.subtract(chunk.data);
        const bool is_level = is_reduced_frame(name) && chunk.data.size < frame_bytes &&
                              compared.contains(sequence_number(name).value_or(-1));
        if (is_level || is_chunk_held(document, name, inventory)) {
            continue;
        }
        if (is_mask(name)) {
            inventory.add_data("the binary layers of " + file.name());
        } else if (is_known_metadata(name)) {
            inventory.add_note(fmt::format("the chunk {} of {}", xml_safe(name), file.name()));
        } else {
            inventory.add_data(fmt::format("the chunk {} of {}", xml_safe(name), file.name()));
        }
    }
    account_for_leftovers(file, ledger, inventory);
}

} // namespace dicer::nd2
