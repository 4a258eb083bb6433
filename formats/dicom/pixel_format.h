#pragma once

#include "core/array/element_type.h"
#include "core/codec/pictures/pictures.h"
#include "formats/dicom/data_set.h"

#include <compare>
#include <string_view>

namespace dicer::dicom {

enum class Compression { none, rle, jpeg, lossless_jpeg, jpeg_ls, jpeg_2000 };

enum class Colours {
    as_stored,
    ycbcr,
    paired_ycbcr, // uncompressed, with one Cb and one Cr for two pixels
};

// How a file stores each of its frames.
struct PixelFormat {
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t samples = 1;
    Kind kind = Kind::unsigned_integer;
    int bits_allocated = 0;
    int bits_stored = 0;
    int low_bit = 0; // of the value within its container
    Colours colours = Colours::as_stored;
    bool is_planar = false;
    bool big_endian = false;
    bool has_swapped_bytes = false; // small samples in big-endian words
    Compression compression = Compression::none;
    bool is_lossy = false;
    bool is_encapsulated = false;

    ElementType type() const { return element_type(kind, ceil_div(bits_allocated, 8)); }
    PictureShape picture() const {
        return {.width = columns, .height = rows, .samples = samples, .sample_bytes = type().bytes};
    }
    // Of an uncompressed frame.
    int64_t frame_bits() const {
        return rows * columns * (colours == Colours::paired_ycbcr ? 2 : samples) * bits_allocated;
    }

    // NOLINTNEXTLINE(modernize-use-nullptr,*-bool-conversion): in code that clang 14 makes up
    auto operator<=>(const PixelFormat&) const = default;
};

// Fails, by its name, for a transfer syntax or a kind of pixel that dicer cannot read.
PixelFormat pixel_format_of(const DataSet& set);
std::string_view compression_name(Compression compression);

} // namespace dicer::dicom
