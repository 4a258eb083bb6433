#include "formats/tiff/tiff_storage.h"

#include "core/verify/packed.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

bool holds_elements(const TiffFile& file, const TiffPage& page, const ElementType& type) {
    return page.format.bits == 8 * type.bytes && !file.is_subsampled() &&
           file.tag<uint16_t>(TIFFTAG_FILLORDER, 0) != FILLORDER_LSB2MSB &&
           (is_numeric(type) || !page.big_endian);
}

// `whole_page` has the page's file, box and byte order.
void visit_striles(const TiffImage& image, const TiffPage& page, const TiffFile& file,
                   const StoredRange& whole_page, const VisitRange& visit) {
    const ElementType& type = image.description.info.type;
    const bool is_compressed = page.compression != COMPRESSION_NONE;
    if (!is_compressed && !holds_elements(file, page, type)) {
        return;
    }
    const size_t y = image.y_axis();
    const Strile stored = file.strile(); // the page's own may be a band of it
    Shape strile = whole_page.box.shape;
    std::fill_n(strile.begin(), y, 1);
    strile[y] = stored.height;
    strile[y + 1] = stored.width;
    StoredRange range = whole_page;
    range.strides = is_compressed ? Shape{} : packed_strides(strile, type.bytes);
    for (int64_t n = 0, count = tile_count(whole_page.box, strile); n < count; ++n) {
        range.box = nth_tile(whole_page.box, strile, n);
        const Shape& corner = range.box.origin;
        const StrilePlace place =
            file.place_of(corner[y], corner[y + 1], page.format.planar ? corner[y - 1] : 0);
        range.offset = place.offset;
        range.compressed_bytes = is_compressed ? place.size : 0;
        if (place.size > 0 && (is_compressed || place.size >= place.rows * stored.row_bytes)) {
            visit(range);
        }
    }
}

} // namespace

Storage tiff_storage(std::shared_ptr<const TiffImage> image) {
    return [image = std::move(image)](const VisitRange& visit) {
        const ArrayInfo& info = image->description.info;
        Shape page_shape = info.shape;
        std::fill_n(page_shape.begin(), image->stack_rank, 1);
        StrileReader reader(TiffFile::Predictor::by_libtiff);
        for (size_t n = 0; n < image->pages.size(); ++n) {
            const TiffPage& page = image->pages[n];
            if (page.is_absent) {
                continue;
            }
            const StoredRange whole_page{
                .file = image->files[page.file],
                .offset = page.raw_offset,
                .box = nth_tile(whole(info.shape), page_shape, static_cast<int64_t>(n)),
                .strides = packed_strides(page_shape, info.type.bytes),
                .big_endian = page.big_endian};
            if (page.raw_offset != 0) {
                visit(whole_page);
            } else {
                visit_striles(*image, page, reader.file_at(*image, page), whole_page, visit);
            }
        }
    };
}

} // namespace dicer::tiff
