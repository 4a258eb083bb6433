#include "formats/tiff/tiff_source.h"

#include "core/pipeline/blocks.h"
#include "core/pipeline/fetching_ahead.h"
#include "core/pipeline/flat_io.h"
#include "core/store/files.h"
#include "core/system/lookahead.h"
#include "formats/tiff/tiff_scout.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

// Widens one row of samples that do not fill their type.
void unpack_row(const std::byte* packed, int bits, const ElementType& type, Bytes out) {
    const int unused = 64 - bits;
    uint64_t held = 0;
    int held_bits = 0;
    for (int64_t at = 0; at < std::ssize(out); at += type.bytes) {
        for (; held_bits < bits; held_bits += 8) {
            held = held << 8U | std::to_integer<uint64_t>(*packed++);
        }
        held_bits -= bits;
        // At the top of the word, so that the shift down can extend the sign.
        const uint64_t top =
            bits == 24 ? __builtin_bswap64(held << 40U) << 40U : held >> held_bits << unused;
        const uint64_t value = type.kind == Kind::signed_integer
                                   ? static_cast<uint64_t>(static_cast<int64_t>(top) >> unused)
                                   : top >> unused;
        memcpy(&out[at], &value, static_cast<size_t>(type.bytes));
    }
}

std::vector<Filter> deflate_filters(const TiffPage& page) {
    if (!page.has_predictor) {
        return {Filter::zlib};
    }
    Filter delta = predictor_filter(page.format, page.strile);
    delta.big_endian = page.big_endian;
    return {delta, Filter::zlib};
}

// An uncompressed page is one block, and any other has one for each strip or tile. What dicer's own
// decoder does not know goes through this thread's libtiff handle, so no lock is shared.
class PageBlocks : public BlockList {
public:
    explicit PageBlocks(std::shared_ptr<const TiffImage> image)
        : image_(std::move(image)), info_(image_->description.info), page_shape_(info_.shape),
          element_strides_(packed_strides(info_.shape, 1)) {
        std::fill_n(page_shape_.begin(), image_->stack_rank, 1);
    }

    void locate(const Box& box, const Visit& visit) override {
        for (const Box& part : blocks_in(box, page_shape_)) {
            page_ =
                &image_
                     ->pages[offset_of(part.origin, element_strides_) / element_count(page_shape_)];
            if (page_->is_absent) {
                visit({.box = part,
                       .strides = packed_strides(part.shape, info_.type.bytes),
                       .number = -1});
                continue;
            }
            if (page_->raw_offset != 0) {
                visit(uncompressed_page(part));
                continue;
            }
            const Shape strile = strile_shape();
            for (const Box& piece : blocks_in(part, strile)) {
                visit(strile_at({scaled(block_index(piece.origin, strile), strile), strile}));
            }
        }
    }

    std::string name_of(const Block& block) const override {
        if (!std::holds_alternative<EncodedBytes>(block.bytes)) {
            return "";
        }
        return fmt::format("{} is truncated or damaged: cannot read {}",
                           image_->files[page_->file].string(),
                           strile_name(place_, page_->directory));
    }

private:
    Shape strile_shape() const {
        const size_t y = image_->y_axis();
        Shape strile = page_shape_;
        std::fill_n(strile.begin(), y, 1);
        strile[y] = page_->strile.height;
        strile[y + 1] = page_->strile.width;
        return strile;
    }

    Block uncompressed_page(const Box& part) {
        if (!file_ || file_number_ != page_->file) {
            file_ = std::make_shared<const File>(open_input_file(image_->files[page_->file]));
            file_number_ = page_->file;
        }
        return {.box = {scaled(block_index(part.origin, page_shape_), page_shape_), page_shape_},
                .strides = packed_strides(page_shape_, info_.type.bytes),
                .big_endian = page_->big_endian,
                .bytes = UncompressedBytes{file_, page_->raw_offset}};
    }

    Block strile_at(const Box& box) {
        const size_t y = image_->y_axis();
        const int64_t sample = page_->format.planar ? box.origin[y - 1] : 0;
        Block block{.box = box, .strides = packed_strides(box.shape, info_.type.bytes)};
        if (!page_->is_plain_deflate || page_->is_banded) {
            block.bytes = [this, row = box.origin[y], column = box.origin[y + 1], sample,
                           row_bytes = block.strides[y]] {
                FetchedBytes fetched{
                    widened(striles_.read(*image_, *page_, row, column, sample), row_bytes)};
                if (!page_->is_banded) {
                    fetched.filters = striles_.file_at(*image_, *page_).filters_left();
                }
                return fetched;
            };
            return block;
        }
        const TiffFile& file = striles_.file_at(*image_, *page_);
        place_ = file.place_of(box.origin[y], box.origin[y + 1], sample);
        if (!place_.is_absent()) {
            filters_ = deflate_filters(*page_);
            block.box.shape[y] = place_.rows;
            block.big_endian = page_->big_endian;
            block.bytes = EncodedBytes{.object = range_of(file.input(), place_.offset, place_.size),
                                       .filters = filters_,
                                       .most_bytes = file.padded_strile_bytes()};
        }
        return block;
    }

    Bytes widened(Bytes stored, int64_t row_bytes) {
        const Strile& strile = page_->strile;
        if (stored.empty() || page_->format.bits == 8 * info_.type.bytes) {
            return stored;
        }
        const Bytes wide = wide_.reserve(strile.height * row_bytes);
        for (int64_t row = 0; row < strile.height; ++row) {
            unpack_row(&stored[row * strile.row_bytes], page_->format.bits, info_.type,
                       wide.subspan(row * row_bytes, row_bytes));
        }
        return wide;
    }

    std::shared_ptr<const TiffImage> image_;
    const ArrayInfo& info_;
    Shape page_shape_;
    Shape element_strides_;
    std::shared_ptr<const File> file_; // of the last uncompressed page
    uint32_t file_number_ = 0;
    StrileReader striles_{TiffFile::Predictor::by_caller};
    Buffer wide_;
    // Of the block that is being visited.
    const TiffPage* page_ = nullptr;
    StrilePlace place_;
    std::vector<Filter> filters_;
};

} // namespace

Source tiff_source(const std::shared_ptr<const TiffImage>& image) {
    const ArrayInfo& info = image->description.info;
    Access access =
        flat_access(info.shape, info.type.bytes,
                    strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), 0));
    if (std::ranges::count(image->pages, 0, &TiffPage::raw_offset) > 0) {
        access = block_access(strile_block(*image), access.reader_bytes + libtiff_bytes(*image));
    }
    access.shared_bytes = image->held_bytes();
    MakeScout scout = tiff_scout(image);
    if (scout) { // a row of tiles takes one request
        access.seek_bytes = std::max(access.seek_bytes, joined_gap_bytes);
    }
    return with_scout(block_source(info, access, zero_value(info.type),
                                   [image] { return std::make_unique<PageBlocks>(image); }),
                      std::move(scout));
}

} // namespace dicer::tiff
