// The codecs that compress a whole picture at a time. The converter and `verify` share them.
//
// Each fills `out` with packed rows of interleaved samples, in the machine's byte order, and is
// safe on many threads. A stream that is corrupt, or holds another picture than `expected`, is
// `Damage`; a variant that cannot be read is an `Error` that names it. Neither names the file.
#pragma once

#include "core/array/shape.h"

#include <cstdint>

namespace dicer {

struct PictureShape {
    int64_t width = 0;
    int64_t height = 0;
    int64_t samples = 1;      // of a pixel
    int64_t sample_bytes = 1; // A stream of fewer bits is widened, and its values are not scaled.

    int64_t bytes() const { return element_count({height, width, samples, sample_bytes}); }
};

// What a stream's three components are. Pictures with another number of them are left as stored.
enum class StoredColours {
    as_marked, // what the stream's own markers say, or else the codec's custom
    unchanged, // they are already what is wanted, such as R, G, B
    ycbcr,     // they are turned into R, G, B
};

// Baseline, extended (12 bits), progressive (8 bits) and lossless. `tables` is a stream of its own
// with only tables, as in TIFF's JPEGTables, and may be empty.
void decode_jpeg(ConstBytes stream, const PictureShape& expected, Bytes out,
                 StoredColours colours = StoredColours::as_marked, ConstBytes tables = {});

void decode_jpeg_ls(ConstBytes stream, const PictureShape& expected, Bytes out);

// A bare codestream or a JP2 file, also HTJ2K. The codestream's own colour transform is always
// undone, and then `colours` does not count. Subsampled components are repeated to full size.
// Signed samples come in two's complement.
void decode_jpeg_2000(ConstBytes stream, const PictureShape& expected, Bytes out,
                      StoredColours colours = StoredColours::as_marked);

// A whole JPEG XR file. Colour comes as R, G, B, and then alpha, whatever the file's order.
void decode_jpeg_xr(ConstBytes stream, const PictureShape& expected, Bytes out);

// The most that any of them holds while it works, beside `stream` and `out`.
int64_t picture_decoder_bytes(const PictureShape& shape);

} // namespace dicer
