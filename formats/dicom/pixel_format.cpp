#include "formats/dicom/pixel_format.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

namespace dicer::dicom {
namespace {

constexpr std::string_view syntax_root = "1.2.840.10008.1.2";

struct TransferSyntax {
    std::string_view ending;
    Compression compression;
    bool is_lossy = false;
};

constexpr auto transfer_syntaxes = std::to_array<TransferSyntax>({
    {".1.98", Compression::none},
    {".5", Compression::rle},
    {".4.50", Compression::jpeg, true},
    {".4.51", Compression::jpeg, true},
    {".4.52", Compression::jpeg, true},
    {".4.53", Compression::jpeg, true},
    {".4.55", Compression::jpeg, true},
    {".4.57", Compression::lossless_jpeg},
    {".4.70", Compression::lossless_jpeg},
    {".4.80", Compression::jpeg_ls},
    {".4.81", Compression::jpeg_ls, true},
    {".4.90", Compression::jpeg_2000},
    {".4.91", Compression::jpeg_2000, true},
    {".4.201", Compression::jpeg_2000},
    {".4.202", Compression::jpeg_2000},
    {".4.203", Compression::jpeg_2000, true},
});

std::string_view unread_syntax_name(std::string_view ending) {
    if (ending.starts_with(".4.10")) {
        return "MPEG, H.264 or HEVC video";
    }
    if (ending.starts_with(".4.11")) {
        return "JPEG XL";
    }
    if (ending == ".4.92" || ending == ".4.93") {
        return "JPEG 2000 Part 2";
    }
    return ending == ".8.1" ? "deflated frames" : "a private or retired compression";
}

const TransferSyntax& encapsulated_syntax(const DataSet& set) {
    const std::string_view uid = set.attributes.text("TransferSyntaxUID");
    const std::string_view ending =
        uid.starts_with(syntax_root) ? uid.substr(syntax_root.size()) : uid;
    const auto* found = std::ranges::find(transfer_syntaxes, ending, &TransferSyntax::ending);
    if (found != transfer_syntaxes.end()) {
        return *found;
    }
    if (ending.empty() || ending == ".1" || ending == ".2" || ending == ".1.99") {
        damaged("{} is damaged: its pixels are compressed, but it does not say how", set.name);
    }
    fail("{} holds {} (transfer syntax {}), which dicer cannot read; decompress it first", set.name,
         unread_syntax_name(ending), uid.substr(0, 64));
}

int count_in(const DataSet& set, Keyword keyword, std::optional<double> otherwise = std::nullopt) {
    const std::string_view text = set.attributes.text(keyword);
    const std::optional<double> value = text.empty() ? otherwise : first_number(text);
    if (!value || *value < 0 || *value > 65535 || *value != std::floor(*value)) {
        damaged("{} is damaged: it has pixels, but no valid {}", set.name,
                known_tags[keyword.index].keyword);
    }
    return static_cast<int>(*value);
}

void read_bits(const DataSet& set, PixelFormat& format) {
    const int allocated = format.bits_allocated = count_in(set, "BitsAllocated");
    format.bits_stored = allocated;
    const bool is_float = set.pixels->is_float;
    if (allocated != 32 && allocated != 64 &&
        (is_float || (allocated != 1 && allocated != 8 && allocated != 16))) {
        fail("{} has samples packed in {} bits, which dicer cannot read", set.name, allocated);
    }
    if (is_float || allocated == 1) {
        format.kind = is_float ? Kind::real : Kind::boolean;
        return;
    }
    if (count_in(set, "PixelRepresentation", 0) == 1) {
        format.kind = Kind::signed_integer;
    }
    if (const int stored = count_in(set, "BitsStored", allocated);
        stored > 0 && stored < allocated) {
        format.bits_stored = stored;
        const int top = count_in(set, "HighBit", stored - 1) + 1;
        const bool is_whole_container =
            format.compression == Compression::none || format.compression == Compression::rle;
        format.low_bit = is_whole_container && top > stored && top <= allocated ? top - stored : 0;
    }
}

void read_colours(const DataSet& set, PixelFormat& format) {
    const std::string name = lower_case(set.attributes.text("PhotometricInterpretation"));
    format.is_planar = format.samples > 1 && format.compression == Compression::none &&
                       count_in(set, "PlanarConfiguration", 0) == 1;
    if (format.samples != 3) {
        return;
    }
    if (name.starts_with("ybr_partial") || name == "hsv") {
        fail("{} has colours in YBR_PARTIAL or HSV, which dicer cannot read", set.name);
    }
    if (!name.starts_with("ybr_full")) {
        return;
    }
    format.colours = Colours::ycbcr;
    if (format.kind != Kind::unsigned_integer || format.bits_allocated > 16) {
        fail("{} has YBR samples that are signed or past 16 bits, which dicer cannot read",
             set.name);
    }
    // Programs that decompress a file often leave this name on pixels of full size.
    const double frames = first_number(set.attributes.text("NumberOfFrames")).value_or(1);
    const bool is_full_size = 8 * static_cast<double>(set.pixels->range.size) >=
                              std::max(frames, 1.0) * static_cast<double>(format.frame_bits());
    if (name == "ybr_full_422" && format.compression == Compression::none && !is_full_size) {
        format.colours = Colours::paired_ycbcr;
        format.is_planar = false;
        if (format.columns % 2 != 0) {
            fail("{} has YBR_FULL_422 pixels in rows of odd length, which dicer cannot read",
                 set.name);
        }
    }
}

} // namespace

PixelFormat pixel_format_of(const DataSet& set) {
    constexpr int64_t max_samples = 16;
    PixelFormat format{.is_encapsulated = set.pixels->is_encapsulated};
    if (format.is_encapsulated) {
        const TransferSyntax& syntax = encapsulated_syntax(set);
        format.compression = syntax.compression;
        format.is_lossy = syntax.is_lossy;
    }
    // GE's own syntax has big-endian pixels behind little-endian elements.
    format.big_endian =
        !format.is_encapsulated &&
        (set.big_endian || set.attributes.text("TransferSyntaxUID") == "1.2.840.113619.5.2");
    format.rows = count_in(set, "Rows");
    format.columns = count_in(set, "Columns");
    format.samples = count_in(set, "SamplesPerPixel", 1);
    if (format.rows * format.columns * format.samples == 0 || format.samples > max_samples) {
        damaged("{} is damaged: its frames are {} by {} pixels of {} samples", set.name,
                format.columns, format.rows, format.samples);
    }
    read_bits(set, format);
    read_colours(set, format);
    format.has_swapped_bytes = set.pixels->is_words && format.bits_allocated <= 8;
    return format;
}

std::string_view compression_name(Compression compression) {
    constexpr std::array names{"none", "rle", "jpeg", "lossless jpeg", "jpeg-ls", "jpeg 2000"};
    return names.at(static_cast<size_t>(compression));
}

} // namespace dicer::dicom
