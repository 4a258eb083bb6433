#include "core/codec/encode.h"

#include "core/array/error.h"
#include "core/array/layout.h"
#include "core/array/scalars.h"
#include "core/codec/checksum.h"
#include "core/codec/zstd/headers.h"
#include "core/kernels/shuffle.h"

#include <algorithm>

namespace dicer {
namespace {

template <class Word>
void subtract_earlier(const std::byte* __restrict row, size_t size, size_t distance,
                      std::byte* __restrict out) {
    const auto subtract = [&](size_t at) {
        store(out + at, static_cast<Word>(load<Word>(row + at) - load<Word>(row + at - distance)));
    };
    std::copy_n(row, distance, out);
    constexpr size_t run = 32; // of a fixed length, which the compiler turns into vector code
    size_t at = distance;
    for (; at + run <= size; at += run) {
        for (size_t i = 0; i < run / sizeof(Word); ++i) {
            subtract(at + i * sizeof(Word));
        }
    }
    for (; at < size; at += sizeof(Word)) {
        subtract(at);
    }
}

void take_differences(const Codec& codec, size_t width, ConstBytes chunk, Bytes out) {
    const auto subtract = width == 1   ? subtract_earlier<uint8_t>
                          : width == 2 ? subtract_earlier<uint16_t>
                                       : subtract_earlier<uint32_t>;
    const size_t row = codec.delta_row * width;
    for (size_t at = 0; at < chunk.size(); at += row) {
        subtract(&chunk[at], row, codec.delta_distance * width, &out[at]);
    }
}

Bytes pack_bits(ConstBytes bools, Bytes out) {
    out = out.first(bools.size() / 8);
    for (size_t n = 0; n < out.size(); ++n) {
        unsigned bits = 0;
        for (const std::byte value : bools.subspan(8 * n, 8)) {
            bits = bits << 1U | (value != std::byte{0} ? 1U : 0U);
        }
        out[n] = static_cast<std::byte>(bits);
    }
    return out;
}

} // namespace

// Above the worst cases of zstd (1/256) and libdeflate (1/1000), with their headers.
int64_t encoded_bound(int64_t chunk_bytes) {
    return round_up(chunk_bytes + chunk_bytes / 128 + 128, 64);
}

int64_t encoder_bytes(const Codec& codec, int64_t chunk_bytes) {
    if (!codec.is_blosc()) {
        return compressor_bytes(codec, chunk_bytes) + (codec.has_prefilter() ? chunk_bytes : 0);
    }
    const int64_t block = std::min(chunk_bytes, max_blosc_block);
    return compressor_bytes(codec, block) + (codec.shuffle == Shuffle::bit ? 2 : 1) * block;
}

zstd::Distances neighbour_distances(const Codec& codec, const Shape& chunk, const AxisOrder& order,
                                    int64_t element_bytes, int64_t number_bytes) {
    const int64_t byte_planes = codec.shuffle == Shuffle::none ? 1
                                : codec.is_blosc()             ? blosc_typesize(number_bytes)
                                                               : number_bytes;
    const int64_t planes =
        byte_planes * (codec.shuffle == Shuffle::bit || codec.packs_bits ? 8 : 1);
    const Shape strides = packed_strides(chunk, element_bytes, order);
    zstd::Distances distances{};
    size_t count = 0;
    for (auto axis = order.rbegin(); axis != order.rend() && count < distances.size(); ++axis) {
        const int64_t distance = ceil_div(strides[*axis], planes);
        if (chunk[*axis] > 1 && distance <= zstd::window_bytes) {
            distances.at(count++) = static_cast<uint32_t>(distance);
        }
    }
    return distances;
}

Encoder::Encoder(const Codec& codec, int64_t element_bytes)
    : codec_(codec), element_bytes_(static_cast<size_t>(element_bytes)) {
    if (codec.is_blosc()) {
        blosc_.emplace(codec, element_bytes);
    } else {
        compress_ = make_compressor(codec);
    }
}

ConstBytes Encoder::prefiltered(ConstBytes chunk) {
    const Bytes out = filtered_.reserve(std::ssize(chunk));
    if (codec_.packs_bits) {
        return pack_bits(chunk, out);
    }
    if (codec_.delta_row > 0) {
        take_differences(codec_, element_bytes_, chunk, out);
    } else {
        shuffle_bytes(chunk, element_bytes_, out);
    }
    return out;
}

size_t Encoder::compress_whole(ConstBytes chunk, const zstd::Distances& distances, Bytes out) {
    if (!compress_) {
        if (chunk.data() != out.data()) {
            copy_bytes(chunk, out);
        }
        return chunk.size();
    }
    const size_t size = compress_(chunk, distances, out.first(out.size() - 4));
    if (size == 0) {
        fail("a chunk grew past the bound that its codec promises");
    }
    return size;
}

size_t Encoder::encode(ConstBytes chunk, const zstd::Distances& distances, Bytes out) {
    chunk = codec_.has_prefilter() ? prefiltered(chunk) : chunk;
    return add_checksum(
        blosc_ ? blosc_->write(chunk, distances, out) : compress_whole(chunk, distances, out), out);
}

bool Encoder::starts_with_shuffle(int64_t chunk_bytes) const {
    if (codec_.shuffle != Shuffle::byte || codec_.delta_row > 0 || codec_.packs_bits) {
        return false;
    }
    return blosc_ ? codec_.level > 0 && chunk_bytes <= max_blosc_block
                  : static_cast<bool>(compress_);
}

size_t Encoder::encode_planes(ConstBytes planes, const zstd::Distances& distances, Bytes out) {
    return add_checksum(blosc_ ? blosc_->write_planes(planes, distances, out)
                               : compress_whole(planes, distances, out),
                        out);
}

size_t Encoder::add_checksum(size_t size, Bytes out) const {
    if (codec_.checksum == Checksum::none) {
        return size;
    }
    store(&out[size],
          (codec_.checksum == Checksum::crc32c ? crc32c_of : fletcher32_of)(out.first(size)));
    return size + 4;
}

} // namespace dicer
