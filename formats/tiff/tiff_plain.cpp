#include "formats/tiff/tiff_plain.h"

#include "core/dataset/record.h"
#include "core/store/files.h"
#include "core/verify/packed.h"
#include "core/verify/plain_decoder.h"
#include "core/verify/plain_unfilter.h"
#include "formats/tiff/tiff_scout.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

// One bit at a time, most significant first; but libtiff gives 24-bit samples in native order.
uint32_t sample_at(ConstBytes row, int64_t number, int bits, bool is_signed) {
    uint32_t value = 0;
    for (int i = 0; i < bits; ++i) {
        const int64_t bit = number * bits + (bits == 24 ? 16 - i / 8 * 8 + i % 8 : i);
        const uint32_t set = std::to_integer<uint32_t>(row[bit / 8]) >> (7 - bit % 8) & 1U;
        value = i == 0 && is_signed ? 0 - set : value << 1U | set;
    }
    return value;
}

class PlainTiff {
public:
    explicit PlainTiff(std::shared_ptr<const TiffImage> image)
        : image_(std::move(image)), info_(image_->description.info) {}

    void read(const Box& box, Bytes out) {
        const Box all = whole(info_.shape);
        Shape one_page = info_.shape;
        std::fill_n(one_page.begin(), image_->stack_rank, 1);
        const int64_t page_elements = element_count(one_page);
        for (int64_t n = 0, count = tile_count(box, one_page); n < count; ++n) {
            const Box part = nth_tile(box, one_page, n);
            const int64_t number = ravel(part.origin, all) / page_elements;
            const Box page_box = nth_tile(all, one_page, number);
            if (const TiffPage& page = image_->pages[number]; page.is_absent) {
                for_each_common_run(page_box, box, [&](int64_t, int64_t to, int64_t length) {
                    std::ranges::fill(out.subspan(to * info_.type.bytes, length * info_.type.bytes),
                                      std::byte{});
                });
            } else if (page.is_implied) {
                read_implied(page, page_box, box, out);
            } else {
                read_striles(page, page_box, box, out);
            }
        }
    }

private:
    // libtiff knows nothing of a plane that has no directory.
    void read_implied(const TiffPage& page, const Box& page_box, const Box& box, Bytes out) {
        const File file = open_input_file(image_->files[page.file]);
        const int64_t bytes = info_.type.bytes;
        for_each_common_run(page_box, box, [&](int64_t from, int64_t to, int64_t count) {
            const Bytes run = out.subspan(to * bytes, count * bytes);
            file.read_at(page.raw_offset + from * bytes, run);
            reverse_words(run, page.big_endian ? word_bytes(info_.type) : 1);
        });
    }

    void read_striles(const TiffPage& page, const Box& page_box, const Box& box, Bytes out) {
        const size_t y = image_->y_axis();
        const Box part = overlap(page_box, box);
        Box strile = page_box;
        strile.shape[y] = page.strile.height;
        strile.shape[y + 1] = page.strile.width;
        Box touched = page_box;
        for (size_t d = image_->stack_rank; d <= y + 1; ++d) {
            strile.shape[d] = d < y ? 1 : strile.shape[d];
            touched.origin[d] = part.origin[d] - part.origin[d] % strile.shape[d];
            touched.shape[d] = part.end(d) - touched.origin[d];
        }
        for (int64_t n = 0, count = tile_count(touched, strile.shape); n < count; ++n) {
            strile.origin = nth_tile(touched, strile.shape, n).origin;
            const int64_t sample = page.format.planar ? strile.origin[y - 1] : 0;
            const ConstBytes stored =
                page.is_plain_deflate && !page.is_banded
                    ? inflated(page, strile.origin[y], strile.origin[y + 1], sample)
                    : striles_.read(*image_, page, strile.origin[y], strile.origin[y + 1], sample);
            copy_overlap(strile, widened(stored, page, element_count(strile.shape)), box, out,
                         info_.type.bytes);
        }
    }

    // Through libtiff it would be inflated twice, once for its checksum. Empty if it is absent.
    ConstBytes inflated(const TiffPage& page, int64_t y, int64_t x, int64_t sample) {
        const TiffFile& file = striles_.file_at(*image_, page);
        const StrilePlace place = file.place_of(y, x, sample);
        if (place.is_absent()) {
            return {};
        }
        const int64_t most = file.padded_strile_bytes();
        const int64_t wanted = place.rows * page.strile.row_bytes;
        Bytes rows;
        try {
            const Bytes stored =
                stored_.reserve(std::max(place.size, page.stored_strile_bytes)).first(place.size);
            file.input().read_at(place.offset, stored);
            rows = decoder_.decode(std::array{Filter(Filter::zlib)}, stored, most);
            if (std::ssize(rows) < wanted) {
                damaged("it holds {} bytes where its shape needs {}", rows.size(), wanted);
            }
        } catch (const Damage& damage) {
            damaged("{} is truncated or damaged: cannot read {}: {}", file.name(),
                    strile_name(place, page.directory), damage.what());
        }
        rows = rows.first(wanted);
        reverse_words(rows, page.big_endian ? word_bytes(info_.type) : 1);
        if (page.has_predictor) {
            const int64_t per_row = page.strile.row_bytes / info_.type.bytes;
            Filter predictor(Filter::delta, info_.type.bytes, per_row);
            predictor.distance = per_row / page.strile.width;
            plain_undo_delta(predictor, rows);
        }
        return rows;
    }

    ConstBytes widened(ConstBytes stored, const TiffPage& page, int64_t count) {
        const int64_t bytes = info_.type.bytes;
        if (!stored.empty() && page.format.bits == 8 * bytes) {
            return stored;
        }
        const Bytes wide = wide_.reserve(count * bytes);
        const int64_t per_row = count / page.strile.height;
        for (int64_t i = 0; i < count; ++i) {
            const std::array<uint64_t, 2> value{
                stored.empty()
                    ? 0
                    : sample_at(stored.subspan(i / per_row * page.strile.row_bytes), i % per_row,
                                page.format.bits, info_.type.kind == Kind::signed_integer)};
            memcpy(&wide[i * bytes], value.data(), static_cast<size_t>(bytes));
        }
        return wide;
    }

    std::shared_ptr<const TiffImage> image_;
    const ArrayInfo& info_;
    StrileReader striles_{TiffFile::Predictor::by_libtiff};
    Buffer stored_;
    PlainDecoder decoder_;
    Buffer wide_;
};

} // namespace

PlainArray tiff_plain(const std::shared_ptr<const TiffImage>& image) {
    return {.info = image->description.info,
            .block = strile_block(*image),
            .decodes = true,
            .reader_bytes = libtiff_bytes(*image),
            .shared_bytes = image->held_bytes(),
            .open =
                [image] {
                    return [tiff = std::make_shared<PlainTiff>(image)](const Box& box, Bytes out) {
                        tiff->read(box, out);
                    };
                },
            .file_of =
                [image](const Shape& point) {
                    const Box all = whole(image->description.info.shape);
                    const int64_t per_page = element_count(all.shape) / std::ssize(image->pages);
                    return image->files[image->pages[ravel(point, all) / per_page].file].string();
                },
            .scout = tiff_scout(image)};
}

StoredOutput tiff_stored(const TiffDocument& document, size_t number, const Resources& resources) {
    StoredOutput stored{.unchecked = {"the padding of tiles, which TIFF leaves open"}};
    for (size_t level = 0, count = 1; level < count; ++level) {

        const auto image =
            std::make_shared<const TiffImage>(read_tiff_image(document, number, level, resources));
        stored.levels.push_back(tiff_plain(image));
        stored.levels[0].shared_bytes += level > 0 ? image->held_bytes() / 2 : 0;
        if (level > 0) {
            continue;
        }
        count = image->description.levels.size();
        reading_json(document.path.string(), [&] {
            stored.rule = parse_pyramid(image->record, image->description.info);
            stored.digest = recorded_digest(image->record, image->description.info.rank());
        });
        if (image->pages[0].compression != COMPRESSION_ADOBE_DEFLATE) {
            stored.unchecked.emplace_back("tile checksums: only deflate has them");
        }
    }
    return stored;
}

} // namespace dicer::tiff
