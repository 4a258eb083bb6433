#pragma once

#include "core/array/element_type.h"
#include "core/codec/filter.h"
#include "core/system/buffer.h"
#include "core/system/file.h"
#include "core/system/file_cursor.h"
#include "core/system/mapping.h"
#include "formats/tiff/mended_directory.h"

#include <tiffio.h>

namespace dicer::tiff {

// What pages must have in common to be stacked.
struct PixelFormat {
    int64_t width = 0;
    int64_t height = 0;
    int64_t samples = 1;
    int bits = 8;
    int sample_format = SAMPLEFORMAT_UINT;
    bool planar = false; // each sample has its own strips or tiles

    auto operator<=>(const PixelFormat&) const =
        default; // NOLINT: clang-tidy 14 lints the generated code
};

// Packed samples widen to the next type, and single bits are bool.
ElementType sample_type(const PixelFormat& format);

// The size of a page's strips or tiles, in pixels.
struct Strile {
    int64_t height = 0;
    int64_t width = 0;
    int64_t row_bytes = 0; // decoded, but still packed
};

// The horizontal predictor, for samples of 8, 16 or 32 bits.
Filter predictor_filter(const PixelFormat& format, const Strile& strile);

// Where one strip or tile is stored.
struct StrilePlace {
    bool is_tile = false;
    uint32_t number = 0;
    int64_t rows = 0; // a last strip has fewer than the others
    int64_t offset = 0;
    int64_t size = 0;

    bool is_absent() const { return size == 0 && (offset == 0 || is_tile); }
};

std::string strile_name(const StrilePlace& place, uint64_t directory);

// libtiff's plain calls on one file, with its errors as exceptions. For one thread.
class TiffFile {
public:
    // Only from a mapped file does libtiff decode a strip without loading all of it.
    enum Mode { unmapped, mapped };
    // The converter undoes the predictor of integers several times as fast as libtiff.
    enum class Predictor { by_libtiff, by_caller };

    // At the page with this directory, or the first. Opening at the first to go to another would
    // read its description, which may describe thousands of images.
    explicit TiffFile(const Path& path, uint64_t directory = 0, Mode mode = unmapped);
    // At a page's mended directory if it has one, or else at its own.
    TiffFile(const Path& path, uint64_t directory, std::shared_ptr<const MendedDirectory> mended);
    TiffFile(const TiffFile&) = delete;
    TiffFile& operator=(const TiffFile&) = delete;

    TIFF* handle() const { return handle_; }
    const File& input() const { return input_.file(); }
    const std::string& name() const { return name_; }
    int64_t size() const { return input_.size(); }
    // Where the current page's lies in the file.
    uint64_t directory() const {
        return mended_ ? mended_->original : TIFFCurrentDirOffset(handle_);
    }

    // False after the last page. A chain that breaks off is damage.
    bool next_page();
    void go_to(uint64_t directory, std::shared_ptr<const MendedDirectory> mended = {});

    template <class T> T tag(uint32_t code, T otherwise) const {
        TIFFGetFieldDefaulted(handle_, code, &otherwise);
        return otherwise;
    }

    PixelFormat format() const;
    Strile strile() const;
    bool is_subsampled() const;

    // Of the strip or tile that holds this pixel.
    StrilePlace place_of(int64_t y, int64_t x, int64_t sample) const;
    // Decodes that strip or tile; empty if the writer left it out. Whole
    // samples are in native byte order. Valid until the next call.
    Bytes read_strile(int64_t y, int64_t x, int64_t sample, Predictor predictor);
    // What it has left for its caller to undo.
    std::span<const Filter> filters_left() const {
        return delta_ ? std::span(&*delta_, 1) : std::span<const Filter>();
    }
    // The most that a strip or tile decodes to, since writers may pad the last strip.
    int64_t padded_strile_bytes() const;

    // Decodes the page, whose strips may be of any size, one sample's plane after another.
    void copy_rows(const File& out);

private:
    [[noreturn]] void fail_with_message(std::string_view what) const;
    int64_t read(Bytes out) noexcept;
    void read_header();
    void open(std::string_view what);
    void prepare_page();
    void take_over_predictor();
    std::optional<int64_t> check_stored(const StrilePlace& place,
                                        std::optional<int64_t> whole_bytes);
    Bytes read_as_rgb(uint32_t y, uint32_t x);

    std::string name_;
    FileCursor input_;
    bool is_big_ = false;
    bool big_endian_ = false;
    std::string header_; // what libtiff reads in place of the file's first bytes, while it opens
    std::shared_ptr<const MendedDirectory> mended_;
    std::optional<Mapping> mapping_;
    std::string message_; // libtiff's first complaint since the last call
    TIFF* handle_ = nullptr;
    std::unique_ptr<TIFF, decltype(&TIFFClose)> owner_{nullptr, TIFFClose};
    std::optional<Filter> delta_; // this page's predictor, once taken from libtiff
    Buffer decoded_;
    Buffer raster_;
};

} // namespace dicer::tiff
