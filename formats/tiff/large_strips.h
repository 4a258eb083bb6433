#pragma once

#include "formats/tiff/tiff_pages.h"

#include <map>
#include <mutex>

namespace dicer::tiff {

// Has a page whose strips are too large for this much memory read in bands of rows instead.
void cut_into_bands(TiffPage& page, int64_t memory);

// Such a page is decoded row by row into a temporary file, which goes once as much has been read as
// it holds. Any thread may use it.
class LargeStrips {
public:
    explicit LargeStrips(Path folder) : folder_(std::move(folder)) {}

    // As `TiffFile::read_strile`, for the band that holds this row.
    Bytes read_band(const Path& path, const TiffPage& page, int64_t y, int64_t sample,
                    Buffer& buffer);

private:
    struct Decoded {
        std::function<const File&()> rows;
        int64_t bytes_read = 0;
    };

    Path folder_;
    std::mutex mutex_;
    std::map<std::pair<uint32_t, uint64_t>, Decoded> pages_; // by file and directory
};

} // namespace dicer::tiff
