#include "core/codec/pictures/samples.h"

#include "core/array/error.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace dicer {

void check_picture(std::string_view codec, const PictureShape& found, const PictureShape& expected,
                   Bytes out) {
    if (std::cmp_less(out.size(), expected.bytes())) {
        throw std::logic_error("no room for a decoded picture");
    }
    if (found.width != expected.width || found.height != expected.height ||
        found.samples != expected.samples || found.sample_bytes > expected.sample_bytes) {
        damaged("a {} stream holds {} by {} pixels of {} samples in {} bytes each, where {} by {} "
                "of {} in {} are expected",
                codec, found.width, found.height, found.samples, found.sample_bytes, expected.width,
                expected.height, expected.samples, expected.sample_bytes);
    }
}

void widen_samples(Bytes out, int64_t found_bytes, const PictureShape& shape) {
    if (found_bytes == shape.sample_bytes) {
        return;
    }
    for (int64_t i = shape.bytes() / shape.sample_bytes; i-- > 0;) {
        int32_t value = 0;
        std::memcpy(&value, &out[i * found_bytes], found_bytes);
        put_sample(out, i, shape.sample_bytes, value);
    }
}

std::array<int32_t, 3> rgb_from_ycbcr(const std::array<int32_t, 3>& pixel, int bits) {
    // The factors 1.402, 0.34414, 0.71414 and 1.772, in units of 2^-16.
    constexpr int64_t red_cr = 91881;
    constexpr int64_t green_cb = 22554;
    constexpr int64_t green_cr = 46802;
    constexpr int64_t blue_cb = 116130;
    const int64_t middle = int64_t{1} << (bits - 1);
    const int64_t cb = pixel[1] - middle;
    const int64_t cr = pixel[2] - middle;
    const auto shifted = [&](int64_t fraction) {
        const int64_t value = pixel[0] + ((fraction + (1 << 15)) >> 16);
        return static_cast<int32_t>(std::clamp<int64_t>(value, 0, 2 * middle - 1));
    };
    return {shifted(red_cr * cr), shifted(-green_cb * cb - green_cr * cr), shifted(blue_cb * cb)};
}

int64_t big_endian_at(ConstBytes stream, size_t offset, size_t size) {
    if (offset > stream.size() || size > stream.size() - offset) {
        damaged("a compressed picture ends inside a header");
    }
    int64_t value = 0;
    for (const std::byte byte : stream.subspan(offset, size)) {
        value = value << 8 | std::to_integer<int64_t>(byte);
    }
    return value;
}

int64_t picture_decoder_bytes(const PictureShape& shape) {
    // OpenJPEG takes the most: 32 bits a sample for the picture, as many for a tile, and the
    // stream.
    const int64_t samples = element_count({shape.height, shape.width, shape.samples});
    return checked_product(samples, 8 + shape.sample_bytes) + 2 * MiB;
}

} // namespace dicer
