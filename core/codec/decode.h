// What the converter and `verify` share of decoding: each library's stock call, and checksums.
// Framings and the filters that move elements are written twice, in `Decoder` and `PlainDecoder`.
#pragma once

#include "core/codec/codec.h"
#include "core/codec/filter.h"
#include "core/system/buffer.h"

#include <memory>
#include <span>
#include <vector>

namespace dicer {

// The most that `bytes` can grow to under any chain of filters.
int64_t stored_bound(int64_t bytes);

// What a decoder and the libraries hold for chunks of this size, with the stored chunk itself.
int64_t decoder_bytes(int64_t chunk_bytes);

// What dicer's encoder does to a chunk.
std::vector<Filter> filters_of(const Codec& codec, int64_t element_bytes);

// Decodes a whole Blosc frame, and returns its size.
size_t unblosc(ConstBytes in, Bytes out);
// Decodes one LZ4 block, which fills `out` exactly.
size_t unlz4(ConstBytes in, Bytes out);

// Checks the checksum at the end, and returns what comes before it.
Bytes without_checksum(const Filter& filter, Bytes in);

// The start of `out`. It is damage if a chunk claims more than there is.
Bytes room_for(size_t size, Bytes out);

// Keeps the libraries' contexts between calls. For one thread.
class Decompressor {
public:
    // For gzip, zlib, zstd, Blosc, bzip2 and LZF. Returns the size of the result.
    size_t decompress(Filter::Kind kind, ConstBytes in, Bytes out);

private:
    size_t inflate(Filter::Kind kind, ConstBytes in, Bytes out);
    size_t unzstd(ConstBytes in, Bytes out);

    std::shared_ptr<void> deflate_;
    std::shared_ptr<void> zstd_;
};

// Either side's decoder, for code that fetches chunks for both. For one thread.
class AnyDecoder {
public:
    virtual ~AnyDecoder() = default;

    // Undoes `filters`, which are listed in the order of encoding, for data that had no more than
    // `most` bytes. The result lasts until the next call, and may lie within `stored`.
    virtual Bytes decode(std::span<const Filter> filters, Bytes stored, int64_t most) = 0;
    // The same where the size is known.
    Bytes decode_exactly(std::span<const Filter> filters, Bytes stored, int64_t size);
};

} // namespace dicer
