#include "core/verify/plain_array.h"

#include "core/system/buffer.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t long_read_bytes = 16 * KiB;
constexpr int64_t stretch_bytes = 256 * KiB;

// Visits the grid's blocks that `box` touches.
void for_each_block(const Box& box, const Shape& block,
                    const std::function<void(const Shape& index, const Box& extent)>& visit) {
    Box touched = box;
    for (size_t d = 0; d < block.size(); ++d) {
        touched.origin[d] = box.origin[d] / block[d];
        touched.shape[d] = (box.end(d) - 1) / block[d] - touched.origin[d] + 1;
    }
    for (int64_t n = 0, count = element_count(touched.shape); n < count; ++n) {
        Shape index = unravel(n, touched.shape);
        Box extent{index, block};
        for (size_t d = 0; d < block.size(); ++d) {
            index[d] += touched.origin[d];
            extent.origin[d] = index[d] * block[d];
        }
        visit(index, extent);
    }
}

// The largest corner of `shape` that lies within `bytes` of the file, with few gaps.
Shape stretch_within(const Shape& shape, const Shape& strides, int64_t element_bytes,
                     int64_t bytes) {
    Shape stretch(shape.size(), 1);
    const AxisOrder order = order_of(strides);
    int64_t used = element_bytes;
    for (auto d = order.rbegin(); d != order.rend(); ++d) {
        if (shape[*d] > 1 && strides[*d] > 0 && used + strides[*d] <= bytes &&
            strides[*d] <= used + 2 * KiB) {
            stretch[*d] = std::min(shape[*d], 1 + (bytes - used) / strides[*d]);
            used += (stretch[*d] - 1) * strides[*d];
        }
    }
    return stretch;
}

class FlatRows {
public:
    FlatRows(std::shared_ptr<const File> file, Layout layout, int64_t element_bytes)
        : file_(std::move(file)), layout_(std::move(layout)), bytes_(element_bytes) {}

    void read(const Box& box, Bytes out) {
        for_each_block(box, layout_.tile, [&](const Shape&, const Box& tile) {
            const Box part = overlap(tile, box);
            const Shape stretch =
                stretch_within(part.shape, layout_.strides, bytes_, stretch_bytes);
            for (int64_t n = 0, count = tile_count(part, stretch); n < count; ++n) {
                read_stretch(nth_tile(part, stretch, n), box, out);
            }
        });
    }

private:
    void read_stretch(const Box& stretch, const Box& box, Bytes out) {
        int64_t start = layout_.offset;
        int64_t length = bytes_;
        bool in_c_order = true;
        for (size_t d = box.shape.size(); d-- > 0;) {
            start += stretch.origin[d] / layout_.tile[d] * layout_.tile_strides[d] +
                     stretch.origin[d] % layout_.tile[d] * layout_.strides[d];
            in_c_order = in_c_order && (stretch.shape[d] == 1 || layout_.strides[d] == length);
            length += (stretch.shape[d] - 1) * layout_.strides[d];
        }
        Bytes elements = stored_.reserve(length);
        file_->read_at(start, elements);
        if (!in_c_order) {
            const Bytes packed = packed_.reserve(element_count(stretch.shape) * bytes_);
            copy_strided(elements.data(), layout_.strides, stretch.shape, packed, bytes_);
            elements = packed;
        }
        copy_overlap(stretch, elements, box, out, bytes_);
    }

    std::shared_ptr<const File> file_;
    Layout layout_;
    int64_t bytes_;
    Buffer stored_;
    Buffer packed_;
};

} // namespace

PlainArray plain_flat(ArrayInfo info, const std::shared_ptr<const File>& file, const Layout& layout,
                      bool big_endian) {
    const ElementType type = info.type;
    return {.info = std::move(info),
            .block = stretch_within(layout.tile, layout.strides, type.bytes, long_read_bytes),
            .reader_bytes = 2 * stretch_bytes,
            .open =
                [=] {
                    return [=, rows = std::make_shared<FlatRows>(file, layout, type.bytes)](
                               const Box& box, Bytes out) {
                        rows->read(box, out);
                        reverse_words(out, big_endian ? word_bytes(type) : 1);
                    };
                },
            .file_of = [name = file->name()](const Shape&) { return name; }};
}

PlainRead plain_blocks(const Shape& block, const Value& fill, DecodeBlock decode) {
    return [block, fill, decode = std::move(decode)](const Box& box, Bytes out) {
        const int64_t bytes = std::ssize(fill);
        for_each_block(box, block, [&](const Shape& index, const Box& extent) {
            if (const ConstBytes stored = decode(index); !stored.empty()) {
                copy_overlap(extent, stored, box, out, bytes);
                return;
            }
            for_each_common_run(extent, box, [&](int64_t, int64_t at, int64_t count) {
                repeat_value(fill, out.subspan(at * bytes, count * bytes));
            });
        });
    };
}

} // namespace dicer
