#pragma once

#include "core/codec/decoder.h"
#include "core/pipeline/copy/copying.h"
#include "core/pipeline/copy/stored_chunks.h"

#include <array>
#include <vector>

namespace dicer {

// The room that one chunk needs on its way.
int64_t moved_chunk_bound(const LevelCopy& copy);

// What a `ChunkMover` may hold beside a decoder.
int64_t chunk_mover_bytes(const LevelCopy& copy);

// Turns a source's stored chunks into an output's, and checks what can be checked without decoding
// them. For one thread.
class ChunkMover {
public:
    // `copy` outlives it. Unless `skips_fill`, a chunk of fill stands in for an absent one, if
    // dicer can encode one.
    ChunkMover(const LevelCopy& copy, FindChunk find, bool skips_fill);

    // The chunk lies at the start of `room`, which has `moved_chunk_bound` bytes. Returns its size,
    // or 0 if it is absent.
    size_t move(const Shape& index, Bytes room);

private:
    size_t move_stored(const FoundChunk& found, Bytes room);
    size_t finish(size_t body_size, Bytes room);
    Bytes recoded(std::span<const Filter> filters, Bytes stored, Bytes room);
    Bytes encoded(ConstBytes elements, Bytes room);
    void check_framing(ConstBytes body) const;
    void write_blosc_header(Bytes frame);

    const LevelCopy& copy_;
    FindChunk find_;
    bool skips_fill_;
    size_t header_bytes_;
    std::vector<CodecStep> kept_steps_;
    std::vector<Filter> kept_filters_;
    std::vector<Filter> checksums_; // that end a source's chunk, the last one first
    Decoder decoder_;
    std::array<Buffer, 2> encoded_;
};

} // namespace dicer
