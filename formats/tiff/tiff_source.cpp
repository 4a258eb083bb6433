#include "core/pipeline/flat_io.h"
#include "formats/store/files.h"
#include "formats/tiff/tiff_format.h"
#include "formats/tiff/tiff_plain.h"

#include <algorithm>

namespace dicer {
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

// Uncompressed pages are read straight from the file. The rest go through this thread's own libtiff
// handle, so no lock is shared.
class TiffReader : public Reader {
public:
    explicit TiffReader(std::shared_ptr<const TiffImage> image)
        : image_(std::move(image)), info_(image_->description.info), page_shape_(info_.shape),
          page_strides_(packed_strides(info_.shape, 1)), flat_(info_.type),
          copier_(info_.type.bytes) {
        std::fill_n(page_shape_.begin(), image_->stack_rank, 1);
    }

    void read(const Box& box, const View& out) override {
        for (Box part : blocks_in(box, page_shape_)) {
            const View target = out.from(part.origin, box.origin);
            const int64_t number =
                offset_of(part.origin, page_strides_) / element_count(page_shape_);
            std::fill_n(part.origin.begin(), image_->stack_rank, 0);
            if (const TiffPage& page = image_->pages[number]; page.raw_offset != 0) {
                read_raw(page, part, target);
            } else {
                read_striles(page, part, target);
            }
        }
    }

private:
    void read_raw(const TiffPage& page, const Box& part, const View& out) {
        if (!raw_ || raw_number_ != page.file) {
            raw_ = reading_from(
                std::make_shared<const File>(open_input_file(image_->files[page.file])));
            raw_number_ = page.file;
        }
        const Layout layout = strided_layout(
            page_shape_, packed_strides(page_shape_, info_.type.bytes), page.raw_offset);
        flat_.read(raw_, layout, page.big_endian, part, out);
    }

    void read_striles(const TiffPage& page, const Box& part, const View& out) {
        const size_t y = image_->y_axis();
        Shape strile = page_shape_;
        std::fill_n(strile.begin(), y, 1);
        strile[y] = page.strile.height;
        strile[y + 1] = page.strile.width;
        const Shape strides = packed_strides(strile, info_.type.bytes);
        for (const Box& piece : blocks_in(part, strile)) {
            const Shape corner = scaled(block_index(piece.origin, strile), strile);
            if (&page != held_page_ || corner != held_corner_) {
                held_page_ = nullptr;
                held_ = decode(page, corner, strides[y]);
                held_page_ = &page;
                held_corner_ = corner;
            }
            const View target = out.from(piece.origin, part.origin);
            if (held_.empty()) {
                fill_box(piece.shape, target, zero_value(info_.type));
            } else {
                copier_.copy(piece.shape,
                             ConstView{held_.data(), strides}.from(piece.origin, corner), target);
            }
        }
    }

    ConstBytes decode(const TiffPage& page, const Shape& corner, int64_t row_bytes) {
        const size_t y = image_->y_axis();
        const ConstBytes stored = striles_.read(*image_, page, corner[y], corner[y + 1],
                                                page.format.planar ? corner[y - 1] : 0);
        if (stored.empty() || page.format.bits == 8 * info_.type.bytes) {
            return stored;
        }
        const Bytes wide = wide_.reserve(page.strile.height * row_bytes);
        for (int64_t row = 0; row < page.strile.height; ++row) {
            unpack_row(&stored[row * page.strile.row_bytes], page.format.bits, info_.type,
                       wide.subspan(row * row_bytes, row_bytes));
        }
        return wide;
    }

    std::shared_ptr<const TiffImage> image_;
    const ArrayInfo& info_;
    Shape page_shape_;
    Shape page_strides_;
    FlatReader flat_;
    ReadAt raw_;
    uint32_t raw_number_ = 0;
    BoxCopier copier_;
    StrileReader striles_{TiffFile::Predictor::by_dicer};
    const TiffPage* held_page_ = nullptr;
    Shape held_corner_;
    ConstBytes held_;
    Buffer wide_;
};

Source tiff_source(const std::shared_ptr<const TiffImage>& image) {
    const ArrayInfo& info = image->description.info;
    Access access =
        flat_access(info.shape, info.type.bytes,
                    strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), 0));
    if (std::ranges::count(image->pages, 0, &TiffPage::raw_offset) > 0) {
        access = block_access(strile_block(*image), access.reader_bytes + libtiff_bytes(*image));
    }
    access.shared_bytes = image->held_bytes();
    return {info, access, [image](ElementKernels&) { return std::make_unique<TiffReader>(image); }};
}

} // namespace

bool is_tiff(const Probe& probe) {
    const std::string& head = probe.head;
    using namespace std::string_view_literals;
    return head.starts_with("II*\0"sv) || head.starts_with("MM\0*"sv) ||
           head.starts_with("II+\0"sv) || head.starts_with("MM\0+"sv);
}

Dataset open_tiff(const Path& path, const OpenOptions& options) {
    const auto image = std::make_shared<const TiffImage>(read_tiff_image(path, options));
    Dataset dataset{image->description, [image] { return tiff_source(image); },
                    [image] { return tiff_plain(image); }};
    if (!image->record.is_null()) {
        dataset.stored = [=] { return tiff_stored(path, options); };
    }
    return dataset;
}

} // namespace dicer
