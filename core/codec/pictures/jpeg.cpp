// 8-bit JPEG, through libjpeg-turbo. Its callbacks throw, and the library's state is then
// destroyed.
#include "core/codec/pictures/pictures.h"

#include "core/array/error.h"
#include "core/codec/pictures/jpeg_deep.h"
#include "core/codec/pictures/jpeg_header.h"
#include "core/codec/pictures/samples.h"

#include <array>
#include <cstdio>
#include <memory>

#include <jpeglib.h>

#include <jerror.h>

namespace dicer {
namespace {

constexpr int max_jpeg_scans = 500; // each costs a pass over the picture

[[noreturn]] void throw_jpeg_error(j_common_ptr state) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    state->err->format_message(state, text.data());
    damaged("a JPEG stream does not decode: {}", text.data());
}

// libjpeg only warns when it makes pixels up.
void judge_jpeg_message(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
        code == JWRN_NOT_SEQUENTIAL) {
        return;
    }
    // A missing end marker alone loses nothing: a lone Huffman scan that is short warns again.
    auto* decoder = reinterpret_cast<j_decompress_ptr>(state);
    if (code == JWRN_JPEG_EOF && decoder->input_scan_number == 1 && decoder->arith_code == FALSE &&
        jpeg_has_multiple_scans(decoder) == FALSE) {
        return;
    }
    throw_jpeg_error(state);
}

void limit_jpeg_scans(j_common_ptr state) {
    if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > max_jpeg_scans) {
        fail("a JPEG stream has more than {} scans", max_jpeg_scans);
    }
}

void read_jpeg_header(jpeg_decompress_struct& decoder, ConstBytes stream, boolean needs_picture) {
    jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(stream.data()), stream.size());
    jpeg_read_header(&decoder, needs_picture);
}

} // namespace

void decode_jpeg(ConstBytes stream, const PictureShape& expected, Bytes out, StoredColours colours,
                 ConstBytes tables) {
    if (is_deep_jpeg(stream)) {
        decode_deep_jpeg(stream, expected, out, colours, tables);
        return;
    }
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{.progress_monitor = limit_jpeg_scans};
    jpeg_decompress_struct decoder{.err = jpeg_std_error(&errors)};
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = judge_jpeg_message;
    const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
        &decoder, jpeg_destroy_decompress);
    jpeg_create_decompress(&decoder);
    decoder.progress = &progress;

    if (!tables.empty()) {
        read_jpeg_header(decoder, tables, FALSE);
    }
    read_jpeg_header(decoder, stream, TRUE);
    check_picture("JPEG",
                  {.width = decoder.image_width,
                   .height = decoder.image_height,
                   .samples = decoder.num_components},
                  expected, out);
    if (expected.samples != 3 || colours == StoredColours::unchanged) {
        decoder.jpeg_color_space = decoder.out_color_space = JCS_UNKNOWN;
    } else if (colours == StoredColours::ycbcr) {
        decoder.jpeg_color_space = JCS_YCbCr;
    }

    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < decoder.output_height) {
        auto* row = reinterpret_cast<JSAMPROW>(
            &out[decoder.output_scanline * expected.width * expected.samples]);
        jpeg_read_scanlines(&decoder, &row, 1);
    }
    jpeg_finish_decompress(&decoder);
    widen_samples(out, 1, expected);
}

} // namespace dicer
