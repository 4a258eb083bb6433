#include "formats/tiff/tiff_copy.h"

#include <tiff.h>

#include <algorithm>

namespace dicer::tiff {
namespace {

void require_tile(const ChunkForm& form, const Shape& shape, size_t y) {
    for (size_t d = 0; d < shape.size(); ++d) {
        const int64_t side = form.chunk[d];
        const bool is_in_plane = d == y || d == y + 1;
        if (is_in_plane ? side % tile_side_multiple != 0 : side != (d < y ? 1 : shape[d])) {
            fail("chunks of {} are no TIFF tiles, which lie in one plane, have sides that are "
                 "multiples of 16, and hold all of a pixel's interleaved samples; {}",
                 to_text(form.chunk), compress_anew);
        }
    }
    if (!is_nested_as(form, c_order(shape.size()))) {
        fail("a TIFF tile has its rows one after another, and these chunks do not; {}",
             compress_anew);
    }
}

int compression_for(const ChunkForm& form) {
    const auto codec = codec_of(form);
    if (!codec || codec->is_blosc() || codec->shuffle != Shuffle::none) {
        fail("TIFF has no compression for {}; {}", steps_text(form), compress_anew);
    }
    if (codec->compression == Compression::none) {
        return COMPRESSION_NONE;
    }
    return codec->compression == Compression::zlib ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_ZSTD;
}

} // namespace

LevelCopy fit_to_tiff(const ChunkForm& form, const Shape& shape, const Shape& full,
                      const ElementType& type, size_t y_axis) {
    for (size_t d = 0; d < shape.size(); ++d) {
        if (d != y_axis && d != y_axis + 1 && shape[d] != full[d]) {
            fail("the levels of a TIFF shrink only along its rows and columns");
        }
    }
    require_tile(form, shape, y_axis);
    if (form.big_endian) {
        fail("dicer writes TIFF little-endian, and these chunks are big-endian; {}", compress_anew);
    }
    if (type.kind == Kind::boolean) {
        fail("TIFF packs eight bools to a byte, and these chunks do not; {}", compress_anew);
    }
    LevelCopy copy = plain_copy(form, Checksum::none);
    if (form.tiff_tags.empty()) {
        copy.to.tiff_tags[TIFFTAG_COMPRESSION] = {static_cast<double>(compression_for(copy.to))};
        copy.zstd_frames = ZstdFrames::one;
    }
    return copy;
}

bool leaves_tiles_out(const Target& target) {
    return target.copying && std::ranges::any_of(target.copying->levels, [](const LevelCopy& copy) {
               return copy.from.is_sparse && !copy.from.other_codec.empty();
           });
}

} // namespace dicer::tiff
