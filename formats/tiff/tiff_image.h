#pragma once

#include "core/dataset/description.h"
#include "core/system/resources.h"
#include "formats/tiff/large_strips.h"
#include "formats/tiff/picture_striles.h"
#include "formats/tiff/tiff_document.h"

namespace dicer::tiff {

// The array's axes are those of the stack, followed by a page's own.
struct TiffImage {
    Description description;
    std::vector<Path> files;
    std::vector<TiffPage> pages;
    size_t stack_rank = 0;
    Json record;
    std::shared_ptr<LargeStrips> large_strips;

    // The pages, and what their parsing left behind in the allocator.
    int64_t held_bytes() const { return std::ssize(pages) * 4 * int64_t{sizeof(TiffPage)}; }
    const PixelFormat& format() const { return pages[0].format; }
    size_t y_axis() const { return stack_rank + (format().planar ? 1 : 0); }
};

TiffImage read_tiff_image(const TiffDocument& document, size_t number, size_t level,
                          const Resources& resources);

// The shape of the largest strip or tile, as a block of the array.
Shape strile_block(const TiffImage& image);

// The memory that reading any page through libtiff takes.
int64_t libtiff_bytes(const TiffImage& image);

// Reads any page's strips or tiles, keeping its last file open. For one thread.
class StrileReader {
public:
    explicit StrileReader(TiffFile::Predictor predictor) : predictor_(predictor) {}

    // The page's file, turned to that page. Valid until the next call.
    TiffFile& file_at(const TiffImage& image, const TiffPage& page);
    // As `TiffFile::read_strile`.
    Bytes read(const TiffImage& image, const TiffPage& page, int64_t y, int64_t x, int64_t sample);

private:
    TiffFile::Predictor predictor_;
    std::unique_ptr<TiffFile> file_;
    Buffer band_;
    PictureStriles pictures_;
};

} // namespace dicer::tiff
