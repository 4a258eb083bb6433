#include "formats/tiff/tiff_chunks.h"

#include "core/system/buffer.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace dicer::tiff {
namespace {

using CodingTags = std::map<int, std::vector<double>>;

// These compress a tile's bytes, perhaps after a predictor.
constexpr std::array byte_compressions{COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE,
                                       COMPRESSION_LZW, COMPRESSION_ZSTD, COMPRESSION_LZMA};
// These make a picture of a tile, in colours that the page's tags name: JPEG, WebP, JPEG 2000 (four
// numbers), PNG, JPEG XR (two) and JPEG XL.
constexpr std::array picture_compressions{
    COMPRESSION_JPEG, COMPRESSION_WEBP, 33003, 33004, 33005, 34712, 34933, 34934, 22610, 50002};

constexpr size_t jpeg_marker_bytes = 2;

void add_float_tag(CodingTags& tags, const TiffFile& file, int code, size_t count) {
    const float* values = nullptr;
    if (TIFFGetField(file.handle(), code, &values) != 0) {
        tags[code].assign(values, values + count);
    }
}

void add_colour_tags(CodingTags& tags, const TiffFile& file, const TiffPage& page) {
    auto photometric = file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    // An SVS's JPEG 2000 has its colours whatever this tag says, and the output's must say so.
    if (page.format.samples == 3 && page.is_ycbcr != (photometric == PHOTOMETRIC_YCBCR)) {
        photometric = page.is_ycbcr ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_RGB;
    }
    if (photometric == PHOTOMETRIC_YCBCR && (page.format.planar || page.format.samples != 3)) {
        fail("its YCbCr samples are not three to a pixel in one tile");
    }
    if (page.format.planar || page.format.samples == 1) {
        return;
    }
    tags[TIFFTAG_PHOTOMETRIC] = {static_cast<double>(photometric)};
    uint16_t count = 0;
    const uint16_t* extra = nullptr;
    TIFFGetField(file.handle(), TIFFTAG_EXTRASAMPLES, &count, &extra);
    tags[TIFFTAG_EXTRASAMPLES].assign(extra, extra + count);
    if (photometric != PHOTOMETRIC_YCBCR) {
        return;
    }
    // Where this tag is wrong, libtiff has taken it from the first tile.
    std::array<uint16_t, 2> factors{};
    TIFFGetFieldDefaulted(file.handle(), TIFFTAG_YCBCRSUBSAMPLING, factors.data(), &factors[1]);
    tags[TIFFTAG_YCBCRSUBSAMPLING].assign(factors.begin(), factors.end());
    if (uint16_t place = 0; TIFFGetField(file.handle(), TIFFTAG_YCBCRPOSITIONING, &place) != 0) {
        tags[TIFFTAG_YCBCRPOSITIONING] = {static_cast<double>(place)};
    }
    add_float_tag(tags, file, TIFFTAG_YCBCRCOEFFICIENTS, 3);
    add_float_tag(tags, file, TIFFTAG_REFERENCEBLACKWHITE, 6);
}

// The quantisation and Huffman tables that the page's tiles share, as a JPEG stream of their own.
std::span<const uint8_t> shared_jpeg_tables(const TiffFile& file, const TiffPage& page) {
    uint32_t size = 0;
    const uint8_t* tables = nullptr;
    if (page.compression != COMPRESSION_JPEG ||
        TIFFGetField(file.handle(), TIFFTAG_JPEGTABLES, &size, &tables) == 0 ||
        size <= 2 * jpeg_marker_bytes) {
        return {};
    }
    return {tables, size};
}

CodingTags coding_tags(const TiffFile& file, const TiffPage& page, const ElementType& type) {
    const bool is_picture = std::ranges::count(picture_compressions, page.compression) > 0;
    const bool may_predict = std::ranges::count(byte_compressions, page.compression) > 0;
    if (TIFFIsTiled(file.handle()) == 0) {
        fail("some of its pages have strips, and not tiles");
    }
    if (!is_picture && !may_predict && page.compression != COMPRESSION_NONE &&
        page.compression != COMPRESSION_PACKBITS) {
        fail("tiles with the compression {} are not copied", compression_name(page.compression));
    }
    if (const int bits = file.format().bits; bits != 8 * type.bytes) {
        fail("its samples have {} bits, and would have {} in the output", bits, 8 * type.bytes);
    }
    if (file.tag<uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB) {
        fail("the bits of its bytes are stored in reverse");
    }
    if (!is_picture && file.is_subsampled()) {
        fail("its colours are subsampled, and would be RGB in the output");
    }
    CodingTags tags{{TIFFTAG_COMPRESSION, {static_cast<double>(page.compression)}}};
    if (may_predict && file.tag<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE) != PREDICTOR_NONE) {
        tags[TIFFTAG_PREDICTOR] = {static_cast<double>(file.tag<uint16_t>(TIFFTAG_PREDICTOR, 0))};
    }
    if (is_picture) {
        add_colour_tags(tags, file, page);
    }
    return tags;
}

// As far as codecs that other formats have can say it.
void describe_steps(ChunkForm& form, const TiffPage& page) {
    const auto predictor = form.tiff_tags.find(TIFFTAG_PREDICTOR);
    const bool predicts = predictor != form.tiff_tags.end();
    const bool is_zlib =
        page.compression == COMPRESSION_ADOBE_DEFLATE || page.compression == COMPRESSION_DEFLATE;
    if (page.compression == COMPRESSION_NONE) {
        return;
    }
    if ((!is_zlib && page.compression != COMPRESSION_ZSTD) ||
        (predicts && (predictor->second[0] != PREDICTOR_HORIZONTAL || page.format.bits > 32))) {
        form.other_codec = (predicts ? "predictor+" : "") + compression_name(page.compression);
        return;
    }
    if (predicts) {
        form.steps.push_back({predictor_filter(page.format, page.strile)});
    }
    form.steps.push_back({is_zlib ? Filter::zlib : Filter::zstd});
}

ChunkForm form_of_tiles(const TiffImage& image) {
    const ElementType& type = image.description.info.type;
    const TiffPage& first = image.pages[0];
    StrileReader pages(TiffFile::Predictor::by_libtiff);
    ChunkForm form{.chunk = strile_block(image),
                   .order = c_order(image.description.info.rank()),
                   .big_endian = first.big_endian && word_bytes(type) > 1,
                   .fill = zero_value(type),
                   .tiff_tags = coding_tags(pages.file_at(image, first), first, type)};
    const auto first_tables = shared_jpeg_tables(pages.file_at(image, first), first);
    std::vector<double> common_tables(first_tables.begin(), first_tables.end());
    for (const TiffPage& page : image.pages) {
        const TiffFile& file = pages.file_at(image, page);
        if (coding_tags(file, page, type) != form.tiff_tags ||
            page.strile.height != first.strile.height || page.strile.width != first.strile.width ||
            (page.big_endian != first.big_endian && word_bytes(type) > 1)) {
            fail("its pages differ in their tiles or their compression");
        }
        const auto tables = shared_jpeg_tables(file, page);
        if (!std::ranges::equal(tables, common_tables)) {
            common_tables.clear();
        }
        form.is_sparse = form.is_sparse || page.is_sparse || page.is_absent;
        form.largest_size =
            std::max(form.largest_size, page.stored_strile_bytes + std::ssize(tables));
    }
    if (!common_tables.empty()) {
        form.tiff_tags[TIFFTAG_JPEGTABLES] = std::move(common_tables);
    }
    describe_steps(form, first);
    return form;
}

class TileFinder {
public:
    TileFinder(std::shared_ptr<const TiffImage> image, const ChunkForm& form)
        : image_(std::move(image)),
          has_common_tables_(form.tiff_tags.contains(TIFFTAG_JPEGTABLES)) {}

    FoundChunk find(const Shape& index) {
        int64_t number = 0;
        for (size_t d = 0; d < image_->stack_rank; ++d) {
            number = number * image_->description.info.shape[d] + index[d];
        }
        page_ = &image_->pages[number];
        const size_t y = image_->y_axis();
        const TiffFile& file = pages_.file_at(*image_, *page_);
        place_ = file.place_of(index[y] * page_->strile.height, index[y + 1] * page_->strile.width,
                               page_->format.planar ? index[y - 1] : 0);
        if (place_.is_absent() || page_->is_absent) {
            return {};
        }
        FoundChunk found{.object = range_of(file.input(), place_.offset, place_.size),
                         .name = [this] {
                             return fmt::format("{}, {}", image_->files[page_->file].string(),
                                                strile_name(place_, page_->directory));
                         }};
        if (const auto tables = shared_jpeg_tables(file, *page_);
            !has_common_tables_ && !tables.empty()) {
            found.object = with_tables(*found.object, std::as_bytes(tables));
        }
        return found;
    }

private:
    // Where pages have tables of their own, each tile takes its page's along: they lose their
    // closing marker, and the tile its opening one.
    StoredObject with_tables(const StoredObject& tile, ConstBytes tables) {
        if (tile.size < int64_t{jpeg_marker_bytes}) {
            return tile;
        }
        const ConstBytes head = tables.first(tables.size() - jpeg_marker_bytes);
        const Bytes joined = joined_.reserve(std::ssize(head) + tile.size - jpeg_marker_bytes);
        std::ranges::copy(head, joined.begin());
        tile.read_at(jpeg_marker_bytes, joined.subspan(head.size()));
        return object_in_memory(joined);
    }

    std::shared_ptr<const TiffImage> image_;
    bool has_common_tables_;
    StrileReader pages_{TiffFile::Predictor::by_libtiff};
    Buffer joined_;
    // Of the tile that was found last.
    const TiffPage* page_ = nullptr;
    StrilePlace place_;
};

} // namespace

std::function<StoredChunks()> tiff_chunks(const std::shared_ptr<const TiffImage>& image) {
    if (!image->pages[0].is_tiled) {
        return nullptr;
    }
    return [image] {
        const ChunkForm form =
            concerning(image->files[0].string(), [&] { return form_of_tiles(*image); });
        const auto open = [image, form] {
            return [finder = std::make_shared<TileFinder>(image, form)](const Shape& index) {
                return finder->find(index);
            };
        };
        return StoredChunks{form, open};
    };
}

} // namespace dicer::tiff
