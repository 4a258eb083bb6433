#include "formats/tiff/tiff_scout.h"

#include "core/store/files.h"
#include "core/system/scouts.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <optional>

namespace dicer::tiff {
namespace {

class PageScout {
public:
    explicit PageScout(std::shared_ptr<const TiffImage> image)
        : image_(std::move(image)), info_(image_->description.info), page_shape_(info_.shape) {
        std::fill_n(page_shape_.begin(), image_->stack_rank, 1);
    }

    void announce(const Box& box, Wishes& wishes) {
        visit_cells(box, page_shape_, [&](const Shape&, Box part) {
            const TiffPage& page =
                image_->pages[ravel(part.origin, whole(info_.shape)) / element_count(page_shape_)];
            std::fill_n(part.origin.begin(), image_->stack_rank, 0);
            if (page.is_absent) {
                return;
            }
            if (wishes.is_for_indexes()) {
                announce_directory(page, wishes);
            } else if (page.raw_offset != 0) {
                announce_rows(page, part, wishes);
            } else if (!page.is_banded) {
                announce_striles(page, part, wishes);
            }
        });
    }

private:
    std::shared_ptr<FarObject> far_of(const TiffPage& page) {
        if (file_number_ != page.file) {
            far_ = open_input_file(image_->files[page.file]).far();
            file_number_ = page.file;
        }
        return far_;
    }

    // Writers mostly put its lists of offsets and sizes right after it.
    void announce_directory(const TiffPage& page, Wishes& wishes) {
        if (page.file != 0) {
            wishes.object(FirstBytes().size,
                          [&](int64_t) { return open_file_ahead(image_->files[page.file]); });
        } else if (!page.is_implied) {
            wishes.range(far_of(page), static_cast<int64_t>(page.directory),
                         KiB + 16 * page.strile_count);
        }
    }

    void announce_rows(const TiffPage& page, const Box& part, Wishes& wishes) {
        const Shape strides = packed_strides(page_shape_, info_.type.bytes);
        wish_for_flat(far_of(page), strided_layout(page_shape_, strides, page.raw_offset),
                      info_.type.bytes, part, wishes);
    }

    void announce_striles(const TiffPage& page, const Box& part, Wishes& wishes) {
        const size_t y = image_->y_axis();
        Shape strile = page_shape_;
        std::fill_n(strile.begin(), y, 1);
        strile[y] = page.strile.height;
        strile[y + 1] = page.strile.width;
        const TiffFile& file = striles_.file_at(*image_, page);
        visit_cells(part, strile, [&](const Shape&, const Box& within) {
            const Shape& corner = within.origin;
            const StrilePlace place =
                file.place_of(corner[y], corner[y + 1], page.format.planar ? corner[y - 1] : 0);
            wishes.range(file.input().far(), place.offset, std::min(place.size, file.size()));
        });
    }

    std::shared_ptr<const TiffImage> image_;
    const ArrayInfo& info_;
    Shape page_shape_;
    std::optional<uint32_t> file_number_;
    std::shared_ptr<FarObject> far_;
    StrileReader striles_{TiffFile::Predictor::by_libtiff};
};

} // namespace

MakeScout tiff_scout(const std::shared_ptr<const TiffImage>& image) {
    if (!is_url(image->files[0])) {
        return nullptr;
    }
    return [image] {
        return [scout = std::make_shared<PageScout>(image)](const Box& box, Wishes& wishes) {
            scout->announce(box, wishes);
        };
    };
}

} // namespace dicer::tiff
