#include "formats/tiff/picture_striles.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

PictureShape picture_of(const TiffPage& page, int64_t rows) {
    return {.width = page.strile.width,
            .height = rows,
            .samples = page.format.planar ? 1 : page.format.samples,
            .sample_bytes = page.format.bits / 8};
}

void decode_picture(ConstBytes stream, const TiffFile& file, const TiffPage& page,
                    const PictureShape& shape, Bytes room) {
    const Bytes out = room.first(shape.bytes());
    if (is_jpeg_2000(page.compression)) {
        decode_jpeg_2000(stream, shape, out,
                         page.is_ycbcr ? StoredColours::ycbcr : StoredColours::as_marked);
    } else if (page.compression == COMPRESSION_JPEG) {
        uint32_t size = 0;
        const std::byte* tables = nullptr;
        TIFFGetField(file.handle(), TIFFTAG_JPEGTABLES, &size, &tables);
        decode_jpeg(stream, shape, out,
                    page.is_ycbcr ? StoredColours::ycbcr : StoredColours::unchanged,
                    {tables, size});
    } else {
        decode_jpeg_xr(stream, shape, out);
    }
}

} // namespace

int64_t picture_reader_bytes(const TiffPage& page) {
    return page.is_picture ? picture_decoder_bytes(picture_of(page, page.strile.height)) : 0;
}

int64_t PictureStriles::interval_start(const File& file, const TiffPage& page, int64_t number) {
    constexpr int64_t stretch = 4096;
    const JpegIntervals& intervals = page.mended->intervals.value();
    if (number == intervals.count) {
        return page.mended->striles[0].size;
    }
    if (listed_page_ != page.mended.get() || number < first_listed_ ||
        number >= first_listed_ + std::ssize(starts_)) {
        const int64_t bytes = 4 * std::min(stretch, intervals.count - number);
        const std::string low = bytes_in(file, {intervals.low_words + 4 * number, bytes});
        const std::string high = intervals.high_words == 0
                                     ? std::string(bytes, '\0')
                                     : bytes_in(file, {intervals.high_words + 4 * number, bytes});
        starts_.clear();
        for (size_t at = 0; at < low.size(); at += 4) {
            starts_.push_back(int64_t{HeaderFields{high}.number<uint16_t>(at)} << 32U |
                              HeaderFields{low}.number<uint32_t>(at));
        }
        listed_page_ = page.mended.get();
        first_listed_ = number;
    }
    return starts_[number - first_listed_];
}

// The header, and the interval with its restart marker turned into the end of an image.
ConstBytes PictureStriles::interval_stream(const File& file, const TiffPage& page, int64_t number) {
    constexpr std::byte marker{0xff};
    constexpr std::byte first_restart{0xd0};
    constexpr std::byte end_of_image{0xd9};
    const JpegIntervals& intervals = page.mended->intervals.value();
    const ByteRange strip = page.mended->striles[0];
    const int64_t start = interval_start(file, page, number);
    const int64_t size = interval_start(file, page, number + 1) - start;
    if (size < 2 || size > page.stored_strile_bytes || start + size > strip.size) {
        damaged("the list of its restart intervals is corrupt");
    }
    const Bytes stream = stored_.reserve(std::ssize(intervals.header) + size);
    std::ranges::copy(bytes_of(intervals.header), stream.begin());
    file.read_at(strip.offset + start, stream.last(size));
    if (number + 1 < intervals.count) {
        if (stream.last(2)[0] != marker ||
            stream.back() != (first_restart | static_cast<std::byte>(number % 8))) {
            damaged("it does not end in its restart marker");
        }
        stream.back() = end_of_image;
    }
    return stream;
}

// Some writers leave out the padding of the tiles at a page's edge, and some pad its last strip.
void PictureStriles::decode_tile(ConstBytes stream, const TiffFile& file, const TiffPage& page,
                                 const PictureShape& within_page, Bytes out) {
    const PictureShape padded = picture_of(page, page.strile.height);
    try {
        decode_picture(stream, file, page, padded, out);
        return;
    } catch (const Damage&) {
        if (within_page.bytes() == padded.bytes()) {
            throw;
        }
    }
    const Bytes cropped = cropped_.reserve(within_page.bytes());
    decode_picture(stream, file, page, within_page, cropped);
    const int64_t row_bytes = within_page.bytes() / within_page.height;
    for (int64_t row = 0; row < within_page.height; ++row) {
        std::ranges::copy(cropped.subspan(row * row_bytes, row_bytes),
                          &out[row * page.strile.row_bytes]);
    }
}

Bytes PictureStriles::read(const TiffFile& file, const TiffPage& page, int64_t y, int64_t x,
                           int64_t sample) {
    const Strile& strile = page.strile;
    const StrilePlace place = file.place_of(y, x, sample);
    if (place.is_absent()) {
        return {};
    }
    const Bytes out = decoded_.reserve(strile.height * strile.row_bytes);
    const std::string subject = fmt::format("{} is truncated or damaged: cannot read {}",
                                            file.name(), strile_name(place, page.directory));
    try {
        if (page.mended && page.mended->intervals) {
            const int64_t number =
                y / strile.height * ceil_div(page.format.width, strile.width) + x / strile.width;
            decode_picture(interval_stream(file.input(), page, number), file, page,
                           picture_of(page, strile.height), out);
            return out;
        }
        const Bytes stream = stored_.reserve(place.size);
        file.input().read_at(place.offset, stream);
        PictureShape within_page =
            picture_of(page, std::min(strile.height, page.format.height - y + y % strile.height));
        within_page.width = std::min(strile.width, page.format.width - x + x % strile.width);
        decode_tile(stream, file, page, within_page, out);
    } catch (const Damage& damage) {
        damaged("{}: {}", subject, damage.what());
    }
    return out;
}

} // namespace dicer::tiff
