#pragma once

#include "core/codec/codec.h"
#include "core/codec/zstd/distances.h"

#include <functional>

namespace dicer {

// Compresses into `out`, and returns the size, or 0 if it does not fit. It keeps the library's
// context between calls, so it is for one thread.
using Compress = std::function<size_t(ConstBytes in, const zstd::Distances& distances, Bytes out)>;

// Whether dicer's own encoder serves this codec, and libzstd only the frames that it hands over.
bool has_own_encoder(const Codec& codec);

// libzstd alone, for those frames.
Compress handover_compressor();

// For a Blosc codec, this is the compressor of its splits.
Compress make_compressor(const Codec& codec);

// The size of that context, for inputs up to `input_bytes`.
int64_t compressor_bytes(const Codec& codec, int64_t input_bytes);

} // namespace dicer
