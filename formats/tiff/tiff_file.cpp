#include "formats/tiff/tiff_file.h"

#include "core/array/text.h"
#include "core/codec/codec.h"
#include "core/store/files.h"
#include "formats/tiff/strile_check.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace dicer::tiff {
namespace {

int keep_error(TIFF* /*tiff*/, void* message, const char* /*module*/, const char* format,
               va_list arguments) {
    std::array<char, 512> text{};
    if (auto& kept = *static_cast<std::string*>(message);
        kept.empty() && vsnprintf(text.data(), text.size(), format, arguments) > 0) {
        kept = text.data();
    }
    return 1;
}

// The JPEG, fax and PackBits decoders only warn when they make pixels up, as libtiff does when it
// makes up the end of a list of offsets.
int keep_grave_warning(TIFF* tiff, void* message, const char* module, const char* format,
                       va_list arguments) {
    std::string text;
    keep_error(tiff, &text, module, format, arguments);
    for (const char* sign : {"Corrupt JPEG", "Premature", "length mismatch", "Discarding",
                             R"(count for "StripOffsets")", R"(count for "TileOffsets")"}) {
        if (text.find(sign) != std::string::npos) {
            *static_cast<std::string*>(message) = text;
        }
    }
    return 1;
}

} // namespace

ElementType sample_type(const PixelFormat& format) {
    const auto bytes = static_cast<int64_t>(std::bit_ceil((format.bits + 7U) / 8));
    const bool is_whole = format.bits == 8 * bytes;
    switch (format.sample_format) {
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
    case SAMPLEFORMAT_INT:
        if (format.bits == 1) {
            return {Kind::boolean, 1};
        }
        if (format.bits > 1 && (is_whole || format.bits < 32)) {
            const bool is_signed = format.sample_format == SAMPLEFORMAT_INT;
            return element_type(is_signed ? Kind::signed_integer : Kind::unsigned_integer, bytes);
        }
        break;
    case SAMPLEFORMAT_IEEEFP:
    case SAMPLEFORMAT_COMPLEXIEEEFP:
        if (is_whole) {
            const bool is_real = format.sample_format == SAMPLEFORMAT_IEEEFP;
            return element_type(is_real ? Kind::real : Kind::complex, bytes);
        }
        break;
    default:
        break;
    }
    fail("{}-bit samples of SampleFormat {} are not supported", format.bits, format.sample_format);
}

Filter predictor_filter(const PixelFormat& format, const Strile& strile) {
    Filter filter(Filter::delta, format.bits / 8, strile.row_bytes / (format.bits / 8));
    filter.distance = format.planar ? 1 : format.samples;
    return filter;
}

std::string strile_name(const StrilePlace& place, uint64_t directory) {
    return fmt::format("{} {} of the page at byte {}", place.is_tile ? "tile" : "strip",
                       place.number, directory);
}

TiffFile::TiffFile(const Path& path, uint64_t directory, Mode mode)
    : name_(path), input_(open_input_file(path)) {
    if (mode == mapped) {
        mapping_.emplace(input_.file());
    }
    read_header();
    if (directory == 0) {
        open("its first page");
    } else {
        go_to(directory);
    }
}

TiffFile::TiffFile(const Path& path, uint64_t directory,
                   std::shared_ptr<const MendedDirectory> mended)
    : name_(path), input_(open_input_file(path)) {
    read_header();
    go_to(directory, std::move(mended));
}

void TiffFile::read_header() {
    constexpr char big_tiff_version = 43;
    const std::string header = input_.file().head(4);
    is_big_ = header.find(big_tiff_version) != std::string::npos;
    big_endian_ = header.starts_with("MM");
}

int64_t TiffFile::read(Bytes out) noexcept {
    const int64_t start = input_.seek(0, SEEK_CUR);
    const auto overlay = [&](std::string_view bytes, int64_t from, int64_t most) {
        const int64_t count = std::clamp<int64_t>(std::ssize(bytes) - from, 0, most);
        if (count > 0) {
            std::memcpy(out.data(), &bytes[from], count);
        }
        return count;
    };
    if (mended_ && start >= mended_->offset) {
        const int64_t count = overlay(mended_->bytes, start - mended_->offset, std::ssize(out));
        input_.seek(count, SEEK_CUR);
        return count;
    }
    const int64_t count = input_.read(out);
    if (count > 0 && start >= 0 && start < std::ssize(header_)) {
        overlay(header_, start, count);
    }
    return count;
}

void TiffFile::open(std::string_view what) {
    owner_.reset();
    message_.clear();
    input_.seek(0, SEEK_SET);
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &message_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_grave_warning, &message_);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_chunk_bytes);
    static constexpr auto self = [](thandle_t file) { return static_cast<TiffFile*>(file); };
    handle_ = TIFFClientOpenExt(
        name_.c_str(), mapping_ ? "r" : "rm", this,
        [](thandle_t file, void* data, tmsize_t size) -> tmsize_t {
            return self(file)->read({static_cast<std::byte*>(data), static_cast<size_t>(size)});
        },
        [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; },
        [](thandle_t file, toff_t offset, int whence) -> toff_t {
            return self(file)->input_.seek(static_cast<int64_t>(offset), whence);
        },
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t {
            const auto& mended = self(file)->mended_;
            return mended ? mended->offset + mended->bytes.size() : self(file)->input_.size();
        },
        [](thandle_t file, void** data, toff_t* size) {
            *data = self(file)->mapping_->bytes().data();
            *size = self(file)->mapping_->bytes().size();
            return 1;
        },
        [](thandle_t, void*, toff_t) {}, options.get());
    owner_.reset(handle_);
    header_.clear();
    if (handle_ == nullptr) {
        fail_with_message(what);
    }
    prepare_page();
}

void TiffFile::fail_with_message(std::string_view what) const {
    input_.rethrow_failure();
    damaged("{} is truncated or damaged: cannot read {}{}", name_, what,
            message_.empty() ? "" : " (" + message_ + ")");
}

void TiffFile::prepare_page() {
    delta_.reset();
    input_.rethrow_failure(); // libtiff only warns of a tag that it cannot read
    if (message_.starts_with("Incorrect count")) {
        fail_with_message("where its pixels lie");
    }
    if (tag<uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
        tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR) {
        TIFFSetField(handle_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
}

bool TiffFile::next_page() {
    if (TIFFLastDirectory(handle_) != 0) {
        return false;
    }
    message_.clear();
    const auto page = TIFFCurrentDirectory(handle_) + 1;
    if (TIFFReadDirectory(handle_) == 0) {
        fail_with_message(fmt::format("page {}", page));
    }
    prepare_page();
    return true;
}

// TIFFSetSubDirectory walks the whole chain of pages for each SubIFD, so the file is opened afresh
// with a header that points at the directory.
void TiffFile::go_to(uint64_t directory, std::shared_ptr<const MendedDirectory> mended) {
    if (handle_ != nullptr && this->directory() == directory && mended == mended_ &&
        message_.empty()) {
        return;
    }
    mended_ = std::move(mended);
    const bool is_big = is_big_ || mended_;
    header_ = big_endian_ ? "MM" : "II";
    const auto append = [&](uint64_t number, size_t bytes) {
        std::string word;
        append_numbers(word, number);
        word.resize(bytes);
        header_ += big_endian_ ? std::string(word.rbegin(), word.rend()) : word;
    };
    append(is_big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (is_big) {
        append(8, 2); // the size of an offset
        append(0, 2);
    }
    append(mended_ ? mended_->offset : directory, is_big ? 8 : 4);
    open(fmt::format("the page at byte {}", directory));
    message_.clear();
}

PixelFormat TiffFile::format() const {
    const int64_t samples = tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
    return {tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
            tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0),
            samples,
            tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1),
            tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
            samples > 1 && tag<uint16_t>(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE};
}

Strile TiffFile::strile() const {
    const PixelFormat page = format();
    Strile size{std::min<int64_t>(page.height, tag<uint32_t>(TIFFTAG_ROWSPERSTRIP, ~0U)),
                page.width};
    if (TIFFIsTiled(handle_) != 0) {
        size = {tag<uint32_t>(TIFFTAG_TILELENGTH, 0), tag<uint32_t>(TIFFTAG_TILEWIDTH, 0)};
    }
    if (size.height == 0 || size.width == 0 || page.samples == 0) {
        damaged("{} has a page, strip or tile with no pixels", name_);
    }
    size.row_bytes =
        ceil_div(checked_product(size.width * page.bits, page.planar ? 1 : page.samples), 8);
    return size;
}

// Colour that is stored more coarsely than brightness has no samples of its own for each pixel.
bool TiffFile::is_subsampled() const {
    std::array<uint16_t, 2> factors{1, 1};
    if (tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR &&
        TIFFIsUpSampled(handle_) == 0) {
        TIFFGetFieldDefaulted(handle_, TIFFTAG_YCBCRSUBSAMPLING, factors.data(), &factors[1]);
    }
    return factors[0] * factors[1] > 1;
}

Bytes TiffFile::read_as_rgb(uint32_t y, uint32_t x) {
    const PixelFormat page = format();
    if (page.planar || page.samples != 3 || page.bits != 8) {
        fail("{}: subsampled YCbCr is supported only as three interleaved 8-bit samples", name_);
    }
    const Strile size = strile();
    const bool is_tiled = TIFFIsTiled(handle_) != 0;
    const int64_t rows = is_tiled ? size.height : std::min(size.height, page.height - y);
    const Bytes raster = raster_.reserve(4 * size.height * size.width);
    auto* pixels = reinterpret_cast<uint32_t*>(raster.data());
    if ((is_tiled ? TIFFReadRGBATileExt(handle_, x, y, pixels, 1)
                  : TIFFReadRGBAStripExt(handle_, y, pixels, 1)) == 0 ||
        !message_.empty()) {
        fail_with_message(fmt::format("the pixels at row {}", y));
    }
    const Bytes rgb = decoded_.reserve(size.height * size.row_bytes);
    for (int64_t i = 0; i < rows * size.width; ++i) {
        const int64_t from_bottom = (rows - 1 - i / size.width) * size.width + i % size.width;
        std::ranges::copy(raster.subspan(4 * from_bottom, 3), &rgb[3 * i]);
    }
    return rgb;
}

// Before the page's first strip is decoded, which is when libtiff looks at the tag.
void TiffFile::take_over_predictor() {
    const auto compression = tag<uint16_t>(TIFFTAG_COMPRESSION, 0);
    const PixelFormat page = format();
    if ((compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_LZW ||
         compression == COMPRESSION_ZSTD) &&
        (page.bits == 8 || page.bits == 16 || page.bits == 32) &&
        tag<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE) == PREDICTOR_HORIZONTAL &&
        TIFFSetField(handle_, TIFFTAG_PREDICTOR, PREDICTOR_NONE) != 0) {
        delta_ = predictor_filter(page, strile());
    }
}

StrilePlace TiffFile::place_of(int64_t y, int64_t x, int64_t sample) const {
    const int64_t height = strile().height;
    const auto row = static_cast<uint32_t>(y - y % height);
    const auto plane = static_cast<uint16_t>(sample);
    const bool is_tile = TIFFIsTiled(handle_) != 0;
    const uint32_t number = is_tile
                                ? TIFFComputeTile(handle_, static_cast<uint32_t>(x), row, 0, plane)
                                : TIFFComputeStrip(handle_, row, plane);
    return {.is_tile = is_tile,
            .number = number,
            .rows = is_tile ? height : std::min(height, format().height - row),
            .offset = static_cast<int64_t>(TIFFGetStrileOffset(handle_, number)),
            .size = static_cast<int64_t>(TIFFGetStrileByteCount(handle_, number))};
}

int64_t TiffFile::padded_strile_bytes() const {
    const Strile size = strile();
    const int64_t declared =
        TIFFIsTiled(handle_) != 0 ? size.height : tag<uint32_t>(TIFFTAG_ROWSPERSTRIP, ~0U);
    // RowsPerStrip may be far more than the page has, to say that there is only one strip.
    return checked_product(std::min(declared, size.height + MiB / size.row_bytes), size.row_bytes);
}

std::optional<int64_t> TiffFile::check_stored(const StrilePlace& place,
                                              std::optional<int64_t> whole_bytes) {
    try {
        return check_strile(
            {.object = range_of(input(), place.offset, place.size),
             .compression = tag<uint16_t>(TIFFTAG_COMPRESSION, 0),
             .has_reversed_bits = tag<uint16_t>(TIFFTAG_FILLORDER, 0) == FILLORDER_LSB2MSB,
             .most_bytes = padded_strile_bytes(),
             .whole_bytes = whole_bytes});
    } catch (const Damage& damage) {
        message_ = damage.what();
    }
    fail_with_message(strile_name(place, directory()));
}

Bytes TiffFile::read_strile(int64_t y, int64_t x, int64_t sample, Predictor predictor) {
    const Strile size = strile();
    const StrilePlace place = place_of(y, x, sample);
    if (place.is_absent()) {
        return {};
    }
    message_.clear();
    const int64_t expected = place.is_tile
                                 ? TIFFTileSize(handle_)
                                 : TIFFVStripSize(handle_, static_cast<uint32_t>(place.rows));
    // With libdeflate, libtiff leaves the last bytes of a padded strip unwritten.
    if (check_stored(place, expected) > expected &&
        is_deflate(tag<uint16_t>(TIFFTAG_COMPRESSION, 0))) {
        TIFFSetField(handle_, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
    }
    if (is_subsampled()) {
        return read_as_rgb(static_cast<uint32_t>(y - y % size.height),
                           static_cast<uint32_t>(x - x % size.width));
    }
    if (predictor == Predictor::by_caller && !delta_) {
        take_over_predictor();
    }
    const Bytes out = decoded_.reserve(size.height * size.row_bytes);
    const int64_t wanted = place.rows * size.row_bytes;
    const auto decode = place.is_tile ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (decode(handle_, place.number, out.data(), wanted) != wanted || !message_.empty()) {
        fail_with_message(strile_name(place, directory()));
    }
    return out;
}

void TiffFile::copy_rows(const File& out) {
    const PixelFormat page = format();
    const int64_t row_bytes = strile().row_bytes;
    const int64_t batch = std::max<int64_t>(1, MiB / row_bytes);
    if (TIFFScanlineSize(handle_) != row_bytes) {
        fail_with_message("its rows");
    }
    const int64_t planes = page.planar ? page.samples : 1;
    // All of them first, so that their decoder's memory is free again before libtiff takes its own.
    for (int64_t sample = 0; sample < planes; ++sample) {
        for (int64_t y = 0; y < page.height; y += strile().height) {
            check_stored(place_of(y, 0, sample), std::nullopt);
        }
    }
    for (int64_t sample = 0; sample < planes; ++sample) {
        for (int64_t first = 0; first < page.height; first += batch) {
            const int64_t count = std::min(batch, page.height - first);
            const Bytes rows = decoded_.reserve(count * row_bytes);
            for (int64_t n = 0; n < count; ++n) {
                if (TIFFReadScanline(handle_, &rows[n * row_bytes],
                                     static_cast<uint32_t>(first + n),
                                     static_cast<uint16_t>(sample)) < 0 ||
                    !message_.empty()) {
                    fail_with_message(
                        fmt::format("row {} of the page at byte {}", first + n, directory()));
                }
            }
            out.write(rows);
            if (mapping_) {
                mapping_->release_pages();
            }
        }
    }
}

} // namespace dicer::tiff
