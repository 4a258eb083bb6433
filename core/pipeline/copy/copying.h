// Fits the chunks that a source offers to an output, for --codec copy.
#pragma once

#include "core/pipeline/chunking.h"
#include "core/pipeline/copy/chunk_form.h"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer {

// How a refusal ends.
inline constexpr std::string_view compress_anew = "leave out --codec copy to compress them anew";

struct OfferedLevel {
    ChunkForm form;
    CopiedLevel place;
};

// With the axes as the output has them.
struct ChunkOffer {
    ChunkForm full;
    std::vector<OfferedLevel> coarser; // all of the source's, or none
    std::string why_no_coarser;        // if it has some that cannot be copied
};

// What an output's readers take for a zstd chunk. libtiff and HDF5's plugin stop after the first
// frame, and the plugin needs that to state the size of its contents.
enum class ZstdFrames { any, one, one_with_size };

// What happens to the chunks of one level on their way.
struct LevelCopy {
    ChunkForm from;
    ChunkForm to; // but for the checksum below
    // Takes the place of any that end the source's chunks, once those have been checked.
    Checksum checksum = Checksum::none;
    bool adds_blosc_header = false;
    ZstdFrames zstd_frames = ZstdFrames::any; // a chunk that is otherwise is encoded again
    std::string notice;
};

// Of level 0 alone, or of every level.
struct Copying {
    std::vector<LevelCopy> levels;
};

// Null for a level that is encoded anew.
const LevelCopy* copy_of(const Target& target, size_t level);

// The chunks as they are. They get the `wanted` checksum, unless it would vouch for bytes whose own
// checksum only decoding can check.
LevelCopy plain_copy(const ChunkForm& form, Checksum wanted);

// A shuffle of the whole chunk and then zlib or zstd is what a Blosc frame of one block holds, so
// a header makes it that. Does nothing to other chunks.
void describe_as_blosc(LevelCopy& copy);

// Fails with the reason if the output cannot describe these chunks, of a level with this shape.
using FitChunks = std::function<LevelCopy(const ChunkForm& form, const Shape& shape)>;

// As `chunked_target`, and fills in `fill` and `copying` too. Adds what the user should know of the
// choice to `notices`.
Target copied_target(const ArrayInfo& info, ChunkingOptions options, const ChunkOffer& offer,
                     const FitChunks& fit, std::vector<std::string>& notices);

} // namespace dicer
