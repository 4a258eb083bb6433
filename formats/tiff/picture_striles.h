// Strips and tiles in the codecs that libtiff lacks, and the restart intervals of NDPI.
#pragma once

#include "core/codec/pictures/pictures.h"
#include "formats/tiff/tiff_pages.h"

namespace dicer::tiff {

// What decoding one strip or tile of the page takes, beside its stored and decoded bytes.
int64_t picture_reader_bytes(const TiffPage& page);

// For one thread.
class PictureStriles {
public:
    // As `TiffFile::read_strile`. `file` is at the page.
    Bytes read(const TiffFile& file, const TiffPage& page, int64_t y, int64_t x, int64_t sample);

private:
    void decode_tile(ConstBytes stream, const TiffFile& file, const TiffPage& page,
                     const PictureShape& within_page, Bytes out);
    ConstBytes interval_stream(const File& file, const TiffPage& page, int64_t number);
    int64_t interval_start(const File& file, const TiffPage& page, int64_t number);

    Buffer stored_;
    Buffer decoded_;
    Buffer cropped_;
    // A stretch of one page's list of intervals.
    const MendedDirectory* listed_page_ = nullptr;
    int64_t first_listed_ = 0;
    Shape starts_;
};

} // namespace dicer::tiff
