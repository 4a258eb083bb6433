#include "formats/tiff/large_strips.h"

#include "core/system/once.h"

#include <algorithm>

namespace dicer::tiff {

void cut_into_bands(TiffPage& page, int64_t memory) {
    // A strip is held as it is stored, decoded, and in the ring, and verify holds it again.
    const int64_t most = memory / 12;
    Strile& strip = page.strile;
    const int64_t widening = page.format.bits < 8 ? 8 : 1;
    // Such a page is never decoded, so any rows will do.
    if (page.mended && page.raw_offset != 0 &&
        checked_product(strip.height, strip.row_bytes) > most) {
        strip.height = std::clamp<int64_t>(128 * KiB / strip.row_bytes, 1, strip.height);
        page.stored_strile_bytes = 0;
        page.is_implied = true;
        return;
    }
    if (page.has_scanlines && checked_product(strip.height, strip.row_bytes) > most / widening) {
        strip.height = std::clamp<int64_t>(128 * KiB / widening / strip.row_bytes, 1, strip.height);
        page.stored_strile_bytes = 12 * MiB; // the decoder's window, and what is mapped of the file
        page.is_banded = true;
    }
}

Bytes LargeStrips::read_band(const Path& path, const TiffPage& page, int64_t y, int64_t sample,
                             Buffer& buffer) {
    const PixelFormat& format = page.format;
    const Strile& band = page.strile;
    const int64_t bytes = std::min(band.height, format.height - y) * band.row_bytes;
    std::unique_lock lock(mutex_);
    Decoded& decoded = pages_[{page.file, page.directory}];
    if (!decoded.rows) {
        decoded.rows = made_on_demand([path, page, folder = folder_] {
            File rows = File::temporary(folder);
            TiffFile file(path, page.directory, TiffFile::mapped);
            file.copy_rows(rows);
            return rows;
        });
    }
    const auto rows = decoded.rows;
    decoded.bytes_read += bytes;
    if (decoded.bytes_read >=
        format.height * band.row_bytes * (format.planar ? format.samples : 1)) {
        pages_.erase({page.file, page.directory});
    }
    lock.unlock();
    const Bytes out = buffer.reserve(band.height * band.row_bytes);
    rows().read_at((sample * format.height + y) * band.row_bytes, out.first(bytes));
    return out;
}

} // namespace dicer::tiff
