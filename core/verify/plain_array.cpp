#include "core/verify/plain_array.h"

#include "core/system/buffer.h"
#include "core/system/scouts.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t long_read_bytes = 16 * KiB;
constexpr int64_t stretch_bytes = 256 * KiB;
constexpr int64_t bundle_bytes = 2 * stretch_bytes;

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

// From one row of the value, since a run is quicker to copy than its elements.
void fill_part(const Value& fill, const Box& part, const Box& box, Bytes out) {
    const int64_t bytes = std::ssize(fill);
    Value row(
        static_cast<size_t>(std::min(part.shape.back(), ceil_div(long_read_bytes, bytes)) * bytes));
    repeat_value(fill, row);
    Shape strides(part.shape.size(), 0);
    strides.back() = bytes;
    Shape piece = part.shape;
    piece.back() = std::ssize(row) / bytes;
    for (int64_t n = 0, count = tile_count(part, piece); n < count; ++n) {
        copy_into(row.data(), strides, nth_tile(part, piece, n), box, out, bytes);
    }
}

class FlatRows {
public:
    FlatRows(std::shared_ptr<const File> file, Layout layout, int64_t element_bytes)
        : file_(std::move(file)), layout_(std::move(layout)), bytes_(element_bytes) {}

    void read(const Box& box, Bytes out) {
        for_each_block(box, layout_.tile, [&](const Shape&, const Box& tile) {
            const Box part = overlap(tile, box);
            const auto [stretch, bundle] = cut_for(part.shape);
            for (int64_t n = 0, count = tile_count(part, bundle); n < count; ++n) {
                read_bundle(nth_tile(part, bundle, n), stretch, box, out);
            }
        });
    }

private:
    struct Cut {
        Shape stretch; // read by one call
        Shape bundle;  // the stretches that are moved together
    };

    // One stretch would give a few bytes of each of the box's rows, if the file's fast axes are
    // others. So shorter ones are bundled along the last axes, in which each is one element thick.
    Cut cut_for(const Shape& shape) const {
        const Shape stretch = stretch_within(shape, layout_.strides, bytes_, long_read_bytes);
        Shape bundle = stretch;
        int64_t room = bundle_bytes / span_of(stretch);
        for (size_t d = shape.size(); d-- > 0 && room > 1 && stretch[d] == 1;) {
            bundle[d] = std::min(shape[d], room);
            room /= bundle[d];
        }
        if (bundle != stretch) {
            return {stretch, bundle};
        }
        const Shape alone = stretch_within(shape, layout_.strides, bytes_, stretch_bytes);
        return {alone, alone};
    }

    int64_t span_of(const Shape& shape) const {
        int64_t span = bytes_;
        for (size_t d = 0; d < shape.size(); ++d) {
            span += (shape[d] - 1) * layout_.strides[d];
        }
        return span;
    }

    void read_bundle(const Box& bundle, const Shape& usual_stretch, const Box& box, Bytes out) {
        const Shape stretch = clamp_to(usual_stretch, bundle.shape);
        const Shape grid = grid_shape(bundle.shape, stretch);
        const int64_t span = span_of(stretch);
        const int64_t count = element_count(grid);
        const Bytes stored = stored_.reserve(count * span);
        for (int64_t n = 0; n < count; ++n) {
            const Shape index = unravel(n, grid);
            int64_t start = layout_.offset;
            for (size_t d = 0; d < grid.size(); ++d) {
                const int64_t at = bundle.origin[d] + index[d];
                start += at / layout_.tile[d] * layout_.tile_strides[d] +
                         at % layout_.tile[d] * layout_.strides[d];
            }
            file_->read_at(start, stored.subspan(n * span, span));
        }
        Shape strides = packed_strides(grid, span);
        for (size_t d = 0; d < grid.size(); ++d) {
            strides[d] = grid[d] > 1 ? strides[d] : layout_.strides[d];
        }
        copy_into(stored.data(), strides, bundle, box, out, bytes_);
    }

    std::shared_ptr<const File> file_;
    Layout layout_;
    int64_t bytes_;
    Buffer stored_;
};

} // namespace

PlainArray plain_flat(ArrayInfo info, const std::shared_ptr<const File>& file, const Layout& layout,
                      bool big_endian) {
    const ElementType type = info.type;
    return {.info = std::move(info),
            .block = stretch_within(layout.tile, layout.strides, type.bytes, long_read_bytes),
            .reader_bytes = bundle_bytes,
            .open =
                [=] {
                    return [=, rows = std::make_shared<FlatRows>(file, layout, type.bytes)](
                               const Box& box, Bytes out) {
                        rows->read(box, out);
                        reverse_words(out, big_endian ? word_bytes(type) : 1);
                    };
                },
            .file_of = [name = file->name()](const Shape&) { return name; },
            .scout = flat_scout(*file, layout, type.bytes)};
}

PlainRead plain_blocks(const Shape& block, const Value& fill, DecodeBlock decode) {
    return [block, fill, decode = std::move(decode)](const Box& box, Bytes out) {
        const int64_t bytes = std::ssize(fill);
        for_each_block(box, block, [&](const Shape& index, const Box& extent) {
            if (const ConstBytes stored = decode(index); !stored.empty()) {
                copy_overlap(extent, stored, box, out, bytes);
                return;
            }
            fill_part(fill, overlap(extent, box), box, out);
        });
    };
}

} // namespace dicer
