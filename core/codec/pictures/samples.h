// What the picture codecs share: checking a stream's shape, and laying its samples out.
#pragma once

#include "core/codec/pictures/pictures.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace dicer {

// `found` is what a stream's header says. Its samples may be narrower than those expected.
void check_picture(std::string_view codec, const PictureShape& found, const PictureShape& expected,
                   Bytes out);

// Writes the low bytes of `value` as sample `index`.
inline void put_sample(Bytes out, int64_t index, int64_t sample_bytes, int32_t value) {
    if (sample_bytes == 1) {
        out[index] = static_cast<std::byte>(value);
    } else if (sample_bytes == 2) {
        const auto low = static_cast<uint16_t>(value);
        std::memcpy(&out[index * 2], &low, sizeof low);
    } else {
        const int64_t wide = value;
        std::memcpy(&out[index * sample_bytes], &wide, sample_bytes);
    }
}

// `out` starts with unsigned samples of `found_bytes`; gives them the size that `shape` has.
void widen_samples(Bytes out, int64_t found_bytes, const PictureShape& shape);

// JFIF's full-range formula, rounded as libjpeg does, for unsigned samples of `bits`.
std::array<int32_t, 3> rgb_from_ycbcr(const std::array<int32_t, 3>& pixel, int bits);

// A big-endian number within a stream. It is damage if the stream ends first.
int64_t big_endian_at(ConstBytes stream, size_t offset, size_t size);

} // namespace dicer
