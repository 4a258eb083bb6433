// Decoding through each library's stock call, shared by the converter and `verify`.
#pragma once

#include "core/codec/codec.h"
#include "core/codec/filter.h"
#include "core/system/buffer.h"

#include <array>
#include <optional>

namespace dicer {

// The most that `bytes` can grow to under any chain of filters.
int64_t stored_bound(int64_t bytes);

// What a `Decoder` and the libraries hold for chunks of this size, with the stored chunk itself.
int64_t decoder_bytes(int64_t chunk_bytes);

// What dicer's encoder does to a chunk.
std::vector<Filter> filters_of(const Codec& codec, int64_t element_bytes);

// Decodes a whole Blosc frame, and returns its size.
size_t unblosc(ConstBytes in, Bytes out);

// For one thread.
class Decoder {
public:
    // Undoes `filters`, which are listed in the order of encoding, for data that had no more than
    // `most` bytes. The result lasts until the next call, and may lie within `stored`.
    Bytes decode(std::span<const Filter> filters, Bytes stored, int64_t most);
    // The same where the size is known.
    Bytes decode_exactly(std::span<const Filter> filters, Bytes stored, int64_t size);

private:
    size_t undo(const Filter& filter, ConstBytes in, Bytes out);
    size_t inflate(const Filter& filter, ConstBytes in, Bytes out);
    size_t unzstd(ConstBytes in, Bytes out);
    size_t unbitshuffle(const Filter& filter, ConstBytes in, Bytes out);

    std::array<Buffer, 2> buffers_;
    Buffer block_;
    std::shared_ptr<void> deflate_;
    std::shared_ptr<void> zstd_;
};

} // namespace dicer
