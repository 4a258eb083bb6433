// JPEG-LS, through CharLS.
#include "core/codec/pictures/pictures.h"

#include "core/array/error.h"
#include "core/codec/pictures/samples.h"

#include <charls/charls.h>

#include <cstring>
#include <vector>

namespace dicer {

void decode_jpeg_ls(ConstBytes stream, const PictureShape& expected, Bytes out) try {
    if (stream.empty()) {
        damaged("a JPEG-LS stream is empty");
    }
    // Asked to read the header at once, CharLS also refuses a SPIFF segment that bends the rules.
    charls::jpegls_decoder decoder(stream.data(), stream.size(), false);
    decoder.read_header();
    const charls::frame_info frame = decoder.frame_info();
    const PictureShape found{.width = frame.width,
                             .height = frame.height,
                             .samples = frame.component_count,
                             .sample_bytes = ceil_div(frame.bits_per_sample, 8)};
    check_picture("JPEG-LS", found, expected, out);

    if (found.samples == 1 || decoder.interleave_mode() != charls::interleave_mode::none) {
        decoder.decode(out.data(), found.bytes());
    } else {
        std::vector<std::byte> planes(found.bytes());
        decoder.decode(planes.data(), planes.size());
        const int64_t pixels = found.width * found.height;
        for (int64_t i = 0; i < pixels * found.samples; ++i) {
            const int64_t stored = i % found.samples * pixels + i / found.samples;
            std::memcpy(&out[i * found.sample_bytes], &planes[stored * found.sample_bytes],
                        found.sample_bytes);
        }
    }
    widen_samples(out, found.sample_bytes, expected);
} catch (const charls::jpegls_error& error) {
    damaged("a JPEG-LS stream does not decode: {}", error.what());
}

} // namespace dicer
