#include "core/verify/plain_index.h"

#include "core/system/buffer.h"
#include "core/system/once.h"
#include "core/verify/packed.h"
#include "core/verify/plain_recipe.h"
#include "core/verify/window.h"

#include <algorithm>

namespace dicer {
namespace {

struct Entry {
    int64_t from;
    int64_t to;
};

// Sorted by `from`.
using Entries = std::shared_ptr<const std::vector<Entry>>;

Entries entries_of(const std::vector<int64_t>& indices) {
    std::vector<Entry> entries(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) {
        entries[i] = {indices[i], static_cast<int64_t>(i)};
    }
    std::ranges::sort(entries, {}, &Entry::from);
    return std::make_shared<const std::vector<Entry>>(std::move(entries));
}

std::span<const Entry> entries_within(const Entries& entries, int64_t start, int64_t end) {
    return {std::ranges::lower_bound(*entries, start, {}, &Entry::from),
            std::ranges::lower_bound(*entries, end, {}, &Entry::from)};
}

// Walks `rows` once, and writes each listed row to its place in a temporary file of `count` rows.
PlainArray moved_rows(const PlainArray& rows, const Entries& entries, const Resources& resources) {
    ArrayInfo info = rows.info;
    info.shape[0] = std::ssize(*entries);
    const int64_t bytes = info.type.bytes;
    const Box all = whole(rows.info.shape);
    const Shape tile =
        lengthened(rows.decodes ? rows.block : Shape(info.rank(), 1), all.shape, 2 * MiB / bytes);
    const auto file = std::make_shared<const File>(File::temporary(resources.spill_folder));
    const auto copy_tile = [=](const PlainRead& read, Buffer& held, const Box& box) {
        const auto wanted = entries_within(entries, box.origin[0], box.end(0));
        const Bytes elements = held.reserve(element_count(box.shape) * bytes);
        if (!wanted.empty()) {
            read(box, elements);
        }
        Box row = box;
        row.shape[0] = 1;
        for (const Entry& entry : wanted) {
            const ConstBytes from =
                elements.subspan((entry.from - box.origin[0]) * element_count(row.shape) * bytes);
            row.origin[0] = entry.to;
            for_each_common_run(
                row, whole(info.shape), [&](int64_t in_row, int64_t in_file, int64_t count) {
                    file->write_at(in_file * bytes, from.subspan(in_row * bytes, count * bytes));
                });
        }
    };
    const auto filled = made_on_demand([=] {
        share_out(tile_count(all, tile), threads_within(resources, reading_bytes(rows, tile)), [&] {
            return [&, read = rows.open(), held = std::make_shared<Buffer>()](int64_t n) {
                copy_tile(read, *held, nth_tile(all, tile, n));
            };
        });
        return true;
    });
    PlainArray moved = plain_flat(
        info, file, strided_layout(info.shape, packed_strides(info.shape, bytes), 0), false);
    moved.open = [filled, open = moved.open] {
        filled();
        return open();
    };
    return moved;
}

AxisOrder with_axis_first(size_t rank, size_t axis) {
    AxisOrder order{axis};
    for (size_t d = 0; d < rank; ++d) {
        if (d != axis) {
            order.push_back(d);
        }
    }
    return order;
}

} // namespace

PlainArray plain_gathered(const PlainArray& field, const Indexing& indexing,
                          const Resources& resources) {
    const size_t rank = field.info.rank();
    PlainArray buffer = moved_rows(plain_transposed(field, with_axis_first(rank, indexing.axis)),
                                   entries_of(*indexing.indices), resources);
    if (indexing.levels_last) {
        buffer = plain_transposed(buffer, inverse(with_axis_first(rank, rank - 1)));
    }
    buffer.info = buffer_info(field.info, indexing);
    return buffer;
}

PlainArray plain_scattered(PlainArray field, const PlainArray& buffer, const Indexing& indexing,
                           const Resources& resources) {
    const size_t rank = field.info.rank();
    const Entries entries = entries_of(*indexing.indices);
    std::vector<Entry> by_position(entries->size());
    for (size_t n = 0; n < entries->size(); ++n) {
        by_position[(*entries)[n].to] = {(*entries)[n].to, static_cast<int64_t>(n)};
    }
    // The buffer's rows, in the order in which the field meets them.
    const PlainArray rows = moved_rows(
        plain_transposed(buffer, with_axis_first(rank, indexing.levels_last ? rank - 1 : 0)),
        std::make_shared<const std::vector<Entry>>(std::move(by_position)), resources);

    const ArrayInfo info = field.info;
    const AxisOrder order = with_axis_first(rank, indexing.axis);
    PlainArray array = plain_transposed(std::move(field), order);
    array.reader_bytes += rows.reader_bytes;
    array.shared_bytes += rows.shared_bytes;
    array.bytes_per_element += info.type.bytes;
    if (!array.decodes) {
        std::ranges::transform(array.block, rows.block, array.block.begin(), std::ranges::max);
    }
    array.open = [=, open = array.open] {
        return [=, read = open(), read_rows = rows.open(),
                held = std::make_shared<Buffer>()](const Box& box, Bytes out) {
            read(box, out);
            const auto replaced = entries_within(entries, box.origin[0], box.end(0));
            if (replaced.empty()) {
                return;
            }
            Box wanted = box;
            wanted.origin[0] = replaced.data() - entries->data();
            wanted.shape[0] = std::ssize(replaced);
            const int64_t row_bytes = std::ssize(out) / box.shape[0];
            const Bytes elements = held->reserve(wanted.shape[0] * row_bytes);
            read_rows(wanted, elements);
            for (int64_t n = 0; n < wanted.shape[0]; ++n) {
                std::copy_n(&elements[n * row_bytes], row_bytes,
                            &out[(replaced[n].from - box.origin[0]) * row_bytes]);
            }
        };
    };
    return plain_transposed(std::move(array), inverse(order));
}

} // namespace dicer
