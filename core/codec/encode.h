#pragma once

#include "core/codec/blosc_frame.h"

#include <optional>

namespace dicer {

int64_t encoded_bound(int64_t chunk_bytes);

// What an `Encoder` holds for chunks of this size.
int64_t encoder_bytes(const Codec& codec, int64_t chunk_bytes);

// Where an element's neighbours lie in the bytes that the codec compresses, for a chunk of this
// shape and order. `number_bytes` is what the shuffle takes for an element.
zstd::Distances neighbour_distances(const Codec& codec, const Shape& chunk, const AxisOrder& order,
                                    int64_t element_bytes, int64_t number_bytes);

// For one thread.
class Encoder {
public:
    Encoder(const Codec& codec, int64_t element_bytes);

    // `out` has `encoded_bound` bytes. With no compression, `chunk` may already lie at its start.
    size_t encode(ConstBytes chunk, const zstd::Distances& distances, Bytes out);

    // Whether the first step for a chunk of this size is to shuffle all its bytes. A caller who can
    // do that on the way may then call `encode_planes`, which gives the same result.
    bool starts_with_shuffle(int64_t chunk_bytes) const;
    size_t encode_planes(ConstBytes planes, const zstd::Distances& distances, Bytes out);

    // The last step alone, for a chunk that is compressed already: the first `size` bytes of `out`.
    size_t add_checksum(size_t size, Bytes out) const;

private:
    ConstBytes prefiltered(ConstBytes chunk);
    size_t compress_whole(ConstBytes chunk, const zstd::Distances& distances, Bytes out);

    Codec codec_;
    size_t element_bytes_;
    Buffer filtered_;
    Compress compress_;
    std::optional<BloscWriter> blosc_;
};

} // namespace dicer
