#include "core/codec/encode.h"

#include "core/array/error.h"
#include "core/array/portable.h"

#include <algorithm>

namespace dicer {

// Above the worst cases of zstd (1/256) and libdeflate (1/1000), with their headers.
int64_t encoded_bound(int64_t chunk_bytes) {
    return round_up(chunk_bytes + chunk_bytes / 128 + 128, 64);
}

int64_t encoder_bytes(const Codec& codec, int64_t chunk_bytes) {
    if (!codec.is_blosc()) {
        return compressor_bytes(codec, chunk_bytes);
    }
    const int64_t block = std::min(chunk_bytes, max_blosc_block);
    return compressor_bytes(codec, block) + (codec.shuffle == Shuffle::bit ? 2 : 1) * block;
}

Encoder::Encoder(const Codec& codec, int64_t element_bytes) : crc32c_(codec.crc32c) {
    if (codec.is_blosc()) {
        blosc_.emplace(codec, element_bytes);
    } else {
        compress_ = make_compressor(codec);
    }
}

size_t Encoder::encode(ConstBytes chunk, Bytes out) {
    size_t size = chunk.size();
    if (blosc_) {
        size = blosc_->write(chunk, out);
    } else if (compress_) {
        size = compress_(chunk, out.first(out.size() - 4));
        if (size == 0) {
            fail("a chunk grew past the bound that its codec promises");
        }
    } else if (chunk.data() != out.data()) {
        std::ranges::copy(chunk, out.begin());
    }
    return add_checksum(size, out);
}

size_t Encoder::add_checksum(size_t size, Bytes out) const {
    if (crc32c_) {
        store(&out[size], crc32c(out.first(size)));
        size += 4;
    }
    return size;
}

} // namespace dicer
