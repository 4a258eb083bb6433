#pragma once

#include "core/codec/blosc_frame.h"

#include <optional>

namespace dicer {

int64_t encoded_bound(int64_t chunk_bytes);

// What an `Encoder` holds for chunks of this size.
int64_t encoder_bytes(const Codec& codec, int64_t chunk_bytes);

// For one thread.
class Encoder {
public:
    Encoder(const Codec& codec, int64_t element_bytes);

    // `out` has `encoded_bound` bytes. With no compression, `chunk` may already lie at its start.
    size_t encode(ConstBytes chunk, Bytes out);

    // The last step alone, for a chunk that is compressed already: the first `size` bytes of `out`.
    size_t add_checksum(size_t size, Bytes out) const;

private:
    ConstBytes prefiltered(ConstBytes chunk);

    Codec codec_;
    size_t element_bytes_;
    Buffer filtered_;
    Compress compress_;
    std::optional<BloscWriter> blosc_;
};

} // namespace dicer
