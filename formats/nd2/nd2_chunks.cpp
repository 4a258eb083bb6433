#include "formats/nd2/nd2_chunks.h"

#include "core/dataset/header_fields.h"

#include <algorithm>

namespace dicer::nd2 {
namespace {

constexpr uint32_t chunk_magic = 0x0ABECEDA;
constexpr int64_t chunk_header_bytes = 16;
constexpr int64_t longest_chunk_name = 496;
constexpr int64_t chunk_alignment = 4 * KiB;
constexpr std::string_view signature_name = "ND2 FILE SIGNATURE CHUNK NAME01!";
constexpr std::string_view map_end = "ND2 CHUNK MAP SIGNATURE 0000001!";
constexpr int64_t map_trailer_bytes = map_end.size() + sizeof(int64_t);

void add_chunk(ChunkIndex& index, std::string_view name, int64_t offset) {
    if (const auto number = sequence_number(name); number && name.starts_with(frame_prefix)) {
        index.frames.push_back({.number = *number, .offset = offset});
    } else {
        index.others[std::string(name)] = offset;
    }
}

void check_version(const File& file, const Chunk& signature) {
    const std::string data =
        bytes_in(file, {signature.data.offset, std::min<int64_t>(signature.data.size, 8)});
    if (!data.starts_with("Ver2.") && !data.starts_with("Ver3.")) {
        fail("its ND2 version is '{}', and dicer reads versions 2 and 3",
             xml_safe(HeaderFields{data}.text(0, data.size())));
    }
}

std::optional<Chunk> find_map(const File& file) {
    const std::string trailer =
        bytes_in(file, {file.size() - map_trailer_bytes, map_trailer_bytes});
    if (!trailer.starts_with(map_end)) {
        return std::nullopt;
    }
    auto map = chunk_at(file, HeaderFields{trailer}.number<int64_t>(map_end.size()));
    return map && map->name == map_name ? map : std::nullopt;
}

void read_map(const File& file, const Chunk& map, ChunkIndex& index) {
    constexpr size_t place_bytes = 16; // the offset, and a size that the chunk itself repeats
    if (map.data.size > max_metadata_bytes) {
        fail("its chunk map is past the limit of {}", size_text(max_metadata_bytes));
    }
    const std::string bytes = bytes_in(file, map.data);
    std::string_view rest = bytes;
    while (!rest.starts_with(map_end)) {
        const size_t name_bytes = rest.find('!') + 1;
        if (name_bytes == 0 || rest.size() - name_bytes < place_bytes) {
            damaged("its chunk map has no end");
        }
        add_chunk(index, rest.substr(0, name_bytes),
                  HeaderFields{rest}.number<int64_t>(name_bytes));
        rest.remove_prefix(name_bytes + place_bytes);
    }
    index.structure.insert(index.structure.end(),
                           {map.header,
                            {map.data.offset, map.data.size - std::ssize(rest) + map_trailer_bytes},
                            {file.size() - map_trailer_bytes, map_trailer_bytes}});
}

// A chunk starts where the last one ended, or on a later page.
void walk_chunks(const File& file, int64_t start, ChunkIndex& index) {
    constexpr int64_t longest_gap = 16 * MiB;
    const int64_t size = file.size();
    for (int64_t at = start, last_end = start; at < size && at - last_end < longest_gap;) {
        if (const auto chunk = chunk_at(file, at)) {
            if (chunk->name != map_name) {
                add_chunk(index, chunk->name, at);
            }
            at = last_end = chunk->data.end();
        } else {
            at = round_up(at + 1, chunk_alignment);
        }
    }
}

// Of frames with one number, the one that was listed last counts.
void sort_frames(std::vector<FrameChunk>& frames) {
    std::ranges::reverse(frames);
    std::ranges::stable_sort(frames, {}, &FrameChunk::number);
    const auto is_same = [](const FrameChunk& a, const FrameChunk& b) {
        return a.number == b.number;
    };
    frames.erase(std::unique(frames.begin(), frames.end(), is_same), frames.end());
}

} // namespace

bool has_nd2_signature(std::string_view head) {
    return head.size() > chunk_header_bytes &&
           HeaderFields{head}.number<uint32_t>(0) == chunk_magic &&
           head.substr(chunk_header_bytes).starts_with(signature_name);
}

std::optional<int64_t> sequence_number(std::string_view name) {
    const size_t start = name.rfind('|') + 1;
    if (start == 0 || !name.ends_with('!')) {
        return std::nullopt;
    }
    return to_number<uint32_t>(name.substr(start, name.size() - start - 1));
}

std::optional<Chunk> chunk_at(const File& file, int64_t offset) {
    const int64_t size = file.size();
    if (offset < 0 || offset >= size - chunk_header_bytes) {
        return std::nullopt;
    }
    const std::string head =
        bytes_in(file, {offset, std::min(size - offset, chunk_header_bytes + longest_chunk_name)});
    const HeaderFields fields{head};
    const auto padded_name_bytes = fields.number<uint32_t>(4);
    const ByteRange data{offset + chunk_header_bytes + padded_name_bytes,
                         fields.number<int64_t>(8)};
    std::string name = head.substr(chunk_header_bytes, padded_name_bytes);
    name.resize(name.find('!') + 1);
    if (fields.number<uint32_t>(0) != chunk_magic || name.empty() || data.size < 0 ||
        data.size > size - data.offset) {
        return std::nullopt;
    }
    return Chunk{
        .name = name, .header = {offset, chunk_header_bytes + std::ssize(name)}, .data = data};
}

Chunk expect_chunk(const File& file, int64_t offset, const std::string& name) {
    auto chunk = chunk_at(file, offset);
    if (!chunk || chunk->name != name) {
        damaged("the chunk {} is not at offset {}, where the chunk map has it", xml_safe(name),
                offset);
    }
    return std::move(*chunk);
}

Chunk expect_frame(const File& file, const FrameChunk& frame) {
    Chunk chunk =
        expect_chunk(file, frame.offset, fmt::format("{}{}!", frame_prefix, frame.number));
    if (chunk.data.size < frame_time_bytes) {
        damaged("frame {} is empty", frame.number);
    }
    return chunk;
}

ChunkIndex read_chunk_index(const File& file) {
    const auto signature = chunk_at(file, 0);
    if (!signature || signature->name != signature_name) {
        damaged("it ends inside its header, or that is damaged");
    }
    check_version(file, *signature);
    const auto map = find_map(file);
    ChunkIndex index{.has_map = map.has_value(), .structure = {signature->header, signature->data}};
    if (map) {
        read_map(file, *map, index);
    } else {
        walk_chunks(file, signature->data.end(), index);
    }
    sort_frames(index.frames);
    return index;
}

} // namespace dicer::nd2
