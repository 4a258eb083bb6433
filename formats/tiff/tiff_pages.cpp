#include "formats/tiff/tiff_pages.h"

#include "core/array/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

namespace dicer::tiff {
namespace {

bool has_whole_samples(const TiffFile& file, const TiffPage& page) {
    return page.format.bits >= 8 && std::has_single_bit(static_cast<unsigned>(page.format.bits)) &&
           file.tag<uint16_t>(TIFFTAG_FILLORDER, 0) != FILLORDER_LSB2MSB && !file.is_subsampled();
}

bool is_plainly_stored(const TiffFile& file, const TiffPage& page) {
    return page.compression == COMPRESSION_NONE && TIFFIsTiled(file.handle()) == 0 &&
           has_whole_samples(file, page);
}

void describe_deflate(const TiffFile& file, TiffPage& page) {
    if (page.compression != COMPRESSION_ADOBE_DEFLATE && page.compression != COMPRESSION_DEFLATE) {
        return;
    }
    const auto predictor = file.tag<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    page.has_predictor = predictor != PREDICTOR_NONE;
    page.is_plain_deflate =
        has_whole_samples(file, page) &&
        (!page.has_predictor || (predictor == PREDICTOR_HORIZONTAL && page.format.bits <= 32));
}

// The codecs give whole samples, however many bits of them count.
void describe_picture(const TiffFile& file, TiffPage& page) {
    constexpr int most_bits = 32;
    PixelFormat& format = page.format;
    page.is_picture = (is_jpeg_2000(page.compression) || is_jpeg_xr(page.compression) ||
                       (page.compression == COMPRESSION_JPEG && format.bits > 8)) &&
                      format.bits > 1 && format.bits <= most_bits;
    page.is_ycbcr = file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR;
    if (page.is_picture) {
        format.bits =
            static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(8, format.bits))));
        page.strile.row_bytes =
            page.strile.width * (format.planar ? 1 : format.samples) * format.bits / 8;
        page.has_scanlines = false;
    }
}

bool lets_offsets_wrap(const TiffFile& file) {
    constexpr std::array lsm_and_ndpi_tags{34412U, 65420U};
    return std::ranges::any_of(lsm_and_ndpi_tags, [&](uint32_t code) {
        return TIFFFindField(file.handle(), code, TIFF_ANY) != nullptr;
    });
}

} // namespace

int64_t page_bytes(const PixelFormat& format) {
    return element_count({format.width, format.height, format.samples, format.bits / 8});
}

TiffPage describe_page(const TiffFile& file) {
    TIFF* tiff = file.handle();
    const auto kind = file.tag<uint32_t>(TIFFTAG_SUBFILETYPE, 0);
    TiffPage page{.format = file.format(),
                  .directory = file.directory(),
                  .big_endian = TIFFIsBigEndian(tiff) != 0,
                  .is_preview = (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0,
                  .is_mask = (kind & FILETYPE_MASK) != 0,
                  .is_tiled = TIFFIsTiled(tiff) != 0,
                  .compression = file.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE),
                  .strile = file.strile(),
                  .strile_count =
                      TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff)};
    if (file.tag<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) {
        fail("{}: volumes within one page (ImageDepth) are not supported", file.name());
    }
    const auto file_size = static_cast<uint64_t>(file.size());
    const int64_t per_plane = ceil_div(page.format.height, page.strile.height);
    const bool is_plain = is_plainly_stored(file, page);
    const uint64_t first = TIFFGetStrileOffset(tiff, 0);
    uint64_t end_of_run = is_plain ? first : 0;
    for (uint32_t n = 0; n < page.strile_count; ++n) {
        const uint64_t offset = TIFFGetStrileOffset(tiff, n);
        uint64_t size = TIFFGetStrileByteCount(tiff, n);
        const bool is_absent = size == 0 && (offset == 0 || page.is_tiled);
        if (offset == 0 && !is_absent) {
            damaged("{} is damaged or was never finished: a strip or tile has a size, and no place",
                    file.name());
        }
        page.is_sparse = page.is_sparse || is_absent;
        if (is_plain && !is_absent) { // libtiff shortens a count that passes the end of the file
            const int64_t rows = page.format.height - n % per_plane * page.strile.height;
            size = static_cast<uint64_t>(
                checked_product(std::min(rows, page.strile.height), page.strile.row_bytes));
        }
        if (offset > file_size || size > file_size - offset) {
            damaged("{} is truncated: it has {} bytes, and a page has pixels up to byte {}",
                    file.name(), file_size, offset + size);
        }
        end_of_run = offset == end_of_run && !is_absent ? offset + size : 0;
        page.stored_strile_bytes = std::max(page.stored_strile_bytes, static_cast<int64_t>(size));
    }
    page.raw_offset = is_plain && end_of_run != 0 ? static_cast<int64_t>(first) : 0;
    uint16_t below = 0;
    const uint64_t* listed = nullptr;
    page.has_sub_directories = TIFFGetField(tiff, TIFFTAG_SUBIFD, &below, &listed) != 0;
    describe_deflate(file, page);
    constexpr std::array by_rows{
        COMPRESSION_NONE,     COMPRESSION_LZW,  COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE,
        COMPRESSION_PACKBITS, COMPRESSION_ZSTD, COMPRESSION_LZMA,          COMPRESSION_JPEG};
    page.has_scanlines = TIFFIsTiled(tiff) == 0 && !page.is_sparse && !file.is_subsampled() &&
                         !is_url(file.name()) &&
                         std::ranges::count(by_rows, page.compression) > 0 &&
                         file.tag<uint16_t>(TIFFTAG_FILLORDER, 0) != FILLORDER_LSB2MSB;
    describe_picture(file, page);
    return page;
}

TiffPage describe_mended_page(const Path& path, MendedDirectory mended) {
    const auto shared = std::make_shared<const MendedDirectory>(std::move(mended));
    TiffPage page = describe_page(TiffFile(path, shared->original, shared));
    page.mended = shared;
    return page;
}

PageList list_pages(const Path& path) {
    TiffFile file(path);
    PageList list{.pages = {describe_page(file)}};
    // ImageJ's large files are sound: they have one page, and the other planes follow it.
    const bool may_wrap = TIFFIsBigTIFF(file.handle()) == 0 && file.size() > UINT32_MAX;
    bool wraps = may_wrap && lets_offsets_wrap(file);
    try {
        for (uint64_t before = TIFFGetStrileOffset(file.handle(), 0); !wraps && file.next_page();) {
            list.pages.push_back(describe_page(file));
            const uint64_t offset = TIFFGetStrileOffset(file.handle(), 0);
            wraps = may_wrap && offset < std::exchange(before, offset);
        }
    } catch (const Damage& damage) {
        list.fault = damage.what();
    }
    if (wraps) {
        fail("{} is past 4 GiB but no BigTIFF, so its offsets wrap around; dicer cannot tell where "
             "its pixels lie",
             file.name());
    }
    return list;
}

std::vector<TiffPage> read_pages(const Path& path, bool lenient) {
    PageList list = list_pages(path);
    if (!list.fault.empty() && !lenient) {
        damaged("{}; --lenient converts the planes before that", list.fault);
    }
    return std::move(list.pages);
}

std::vector<TiffPage> read_page_levels(TiffFile& file, const TiffPage& page) {
    file.go_to(page.directory);
    uint16_t count = 0;
    uint64_t* listed = nullptr;
    TIFFGetField(file.handle(), TIFFTAG_SUBIFD, &count, &listed);
    std::vector<TiffPage> levels;
    for (const uint64_t directory : std::vector(listed, listed + count)) {
        file.go_to(directory);
        TiffPage level = describe_page(file);
        level.file = page.file;
        PixelFormat same_size = level.format;
        same_size.width = page.format.width;
        same_size.height = page.format.height;
        if (level.is_preview && same_size == page.format && level.format < page.format) {
            levels.push_back(level);
        }
    }
    std::ranges::stable_sort(levels, std::greater{}, &TiffPage::format);
    return levels;
}

std::string page_description(const TiffFile& file) {
    return file.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
}

bool is_jpeg_2000(uint16_t compression) {
    constexpr std::array codes{33003, 33004, 33005, COMPRESSION_JP2000};
    return std::ranges::count(codes, compression) > 0;
}

bool is_jpeg_xr(uint16_t compression) {
    constexpr std::array codes{22610, 34934};
    return std::ranges::count(codes, compression) > 0;
}

std::string compression_name(uint16_t compression) {
    static const std::map<int, std::string> names{
        {COMPRESSION_ADOBE_DEFLATE, "deflate"}, {34933, "PNG"}, {50002, "JPEG XL"}};
    if (is_jpeg_2000(compression) || is_jpeg_xr(compression)) {
        return is_jpeg_xr(compression) ? "JPEG XR" : "JPEG 2000";
    }
    if (names.contains(compression)) {
        return names.at(compression);
    }
    const TIFFCodec* codec = TIFFFindCODEC(compression);
    return codec != nullptr ? lower_case(codec->name) : fmt::format("number {}", compression);
}

} // namespace dicer::tiff
