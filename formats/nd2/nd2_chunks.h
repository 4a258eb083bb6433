// An ND2 file is a set of named chunks, with a map of them at its end.
#pragma once

#include "core/dataset/byte_ledger.h"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::nd2 {

inline constexpr std::string_view frame_prefix = "ImageDataSeq|";
inline constexpr std::string_view map_name = "ND2 FILEMAP SIGNATURE NAME 0001!";

// A frame's chunk has its time, in milliseconds, before the pixels.
inline constexpr int64_t frame_time_bytes = sizeof(double);

struct Chunk {
    std::string name;
    ByteRange header; // up to the end of the name, after which comes padding
    ByteRange data;
};

struct FrameChunk {
    int64_t number = 0;
    int64_t offset = 0;
};

struct ChunkIndex {
    std::vector<FrameChunk> frames;        // in the order of their numbers
    std::map<std::string, int64_t> others; // their offsets
    bool has_map = false;                  // if not, they were found by walking the file
    std::vector<ByteRange> structure;      // the signature and the map
};

bool has_nd2_signature(std::string_view head);
ChunkIndex read_chunk_index(const File& file);

// Empty unless a whole chunk starts there.
std::optional<Chunk> chunk_at(const File& file, int64_t offset);
// Fails unless the chunk of this name does.
Chunk expect_chunk(const File& file, int64_t offset, const std::string& name);
Chunk expect_frame(const File& file, const FrameChunk& frame);

// The N of a name that ends in `|N!`.
std::optional<int64_t> sequence_number(std::string_view name);

} // namespace dicer::nd2
