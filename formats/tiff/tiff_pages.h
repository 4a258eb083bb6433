#pragma once

#include "formats/tiff/tiff_file.h"

namespace dicer::tiff {

struct TiffPage {
    uint32_t file = 0; // among the files of its image
    PixelFormat format;
    uint64_t directory = 0;
    // Where the pixels start if they lie in one uncompressed run; else 0.
    int64_t raw_offset = 0;
    bool big_endian = false;
    // Stored without a directory, right after the plane before it. Only its offset finds it.
    bool is_implied = false;
    bool is_absent = false; // the run never wrote it, so it is zeros; the rest is another page's
    bool has_sub_directories = false;
    bool is_picture = false; // not libtiff decodes it, but one of the picture codecs
    bool is_ycbcr = false;   // of such a page
    bool is_preview = false; // a thumbnail, an overview or a mask
    bool is_mask = false;
    bool is_sparse = false;
    bool is_tiled = false;
    bool has_scanlines = false;    // it can be decoded row by row
    bool is_banded = false;        // `strile` is a band of rows of a larger strip
    bool is_plain_deflate = false; // of whole samples, with at most the horizontal predictor
    bool has_predictor = false;
    uint16_t compression = COMPRESSION_NONE;
    Strile strile;
    int64_t stored_strile_bytes = 0; // of the largest
    int64_t strile_count = 0;
    std::shared_ptr<const MendedDirectory> mended; // if libtiff cannot read its own
};

// A file's pages, as far as they are whole.
struct PageList {
    std::vector<TiffPage> pages;
    std::string fault; // why there are no more, unless that is all
};

// The current page. Fails if its pixels lie past the end of the file.
TiffPage describe_page(const TiffFile& file);

TiffPage describe_mended_page(const Path& path, MendedDirectory mended);

PageList list_pages(const Path& path);
// Fails if the list breaks off, unless `lenient`.
std::vector<TiffPage> read_pages(const Path& path, bool lenient);

// The smaller copies that a page lists in its SubIFDs, largest first.
std::vector<TiffPage> read_page_levels(TiffFile& file, const TiffPage& page);

std::string page_description(const TiffFile& file);
int64_t page_bytes(const PixelFormat& format);
bool is_jpeg_2000(uint16_t compression);
bool is_jpeg_xr(uint16_t compression);
std::string compression_name(uint16_t compression);

} // namespace dicer::tiff
