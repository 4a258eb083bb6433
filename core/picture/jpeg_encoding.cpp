#include "core/picture/jpeg_encoding.h"

#include "core/array/error.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include <jpeglib.h>

namespace dicer {
namespace {

constexpr int jpeg_quality = 75;

[[noreturn]] void fail_to_encode(j_common_ptr state) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    state->err->format_message(state, text.data());
    fail("a JPEG cannot be made: {}", text.data());
}

} // namespace

std::vector<std::byte> encode_jpeg(const Sheet& sheet) {
    jpeg_error_mgr errors{};
    jpeg_compress_struct encoder{.err = jpeg_std_error(&errors)};
    errors.error_exit = fail_to_encode;
    const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> owner(
        &encoder, jpeg_destroy_compress);
    jpeg_create_compress(&encoder);

    // libjpeg-turbo's own bound, so that the library never allocates a buffer of its own.
    std::vector<std::byte> encoded(
        static_cast<size_t>(3 * round_up(sheet.width, 16) * round_up(sheet.height, 16) + 2 * KiB));
    auto* start = reinterpret_cast<unsigned char*>(encoded.data());
    unsigned long size = encoded.size();
    jpeg_mem_dest(&encoder, &start, &size);

    encoder.image_width = static_cast<JDIMENSION>(sheet.width);
    encoder.image_height = static_cast<JDIMENSION>(sheet.height);
    encoder.input_components = 3;
    encoder.in_color_space = JCS_RGB;
    jpeg_set_defaults(&encoder);
    if (std::ranges::all_of(sheet.pixels, [](const Rgb& pixel) {
            return pixel[0] == pixel[1] && pixel[1] == pixel[2];
        })) {
        jpeg_set_colorspace(&encoder, JCS_GRAYSCALE);
    }
    jpeg_set_quality(&encoder, jpeg_quality, TRUE);
    jpeg_start_compress(&encoder, TRUE);
    for (int64_t row = 0; row < sheet.height; ++row) {
        auto* pixels = const_cast<JSAMPLE*>(sheet.pixels[row * sheet.width].data()); // only read
        jpeg_write_scanlines(&encoder, &pixels, 1);
    }
    jpeg_finish_compress(&encoder);
    encoded.resize(size);
    return encoded;
}

} // namespace dicer
