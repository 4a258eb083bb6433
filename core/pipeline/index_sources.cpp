#include "core/pipeline/index_sources.h"

#include "core/kernels/element_kernels.h"
#include "core/pipeline/adaptors.h"
#include "core/pipeline/flat_io.h"
#include "core/pipeline/staging.h"
#include "core/pipeline/union_sources.h"

#include <algorithm>
#include <bit>

namespace dicer {
namespace {

using IndexList = std::shared_ptr<const std::vector<int64_t>>;

constexpr int64_t window_bytes = 512 * KiB;
// Reading through a gap of this size costs about as much as one more read.
constexpr int64_t gap_bytes = 16 * KiB;

struct Ordering {
    IndexList distinct; // ascending
    IndexList ranks;    // where each of the original indices stands in that list
};

// Indices that lie close together are ranked through a bitmap, which is much faster than sorting.
Ordering order_indices(const std::vector<int64_t>& indices, int64_t extent) {
    std::vector<int64_t> distinct;
    std::vector<int64_t> ranks(indices.size());
    if (extent > 64 * std::ssize(indices)) {
        distinct = indices;
        std::ranges::sort(distinct);
        distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
        std::ranges::transform(indices, ranks.begin(), [&](int64_t index) {
            return std::ranges::lower_bound(distinct, index) - distinct.begin();
        });
    } else {
        std::vector<uint64_t> words(static_cast<size_t>(ceil_div(extent, 64)));
        std::vector<int64_t> before;
        before.reserve(words.size());
        distinct.reserve(indices.size());
        for (const int64_t index : indices) {
            words[index / 64] |= uint64_t{1} << index % 64;
        }
        for (uint64_t word : words) {
            const int64_t base = 64 * std::ssize(before);
            before.push_back(std::ssize(distinct));
            for (; word != 0; word &= word - 1) {
                distinct.push_back(base + std::countr_zero(word));
            }
        }
        std::ranges::transform(indices, ranks.begin(), [&](int64_t index) {
            return before[index / 64] +
                   std::popcount(words[index / 64] & ((uint64_t{1} << index % 64) - 1));
        });
    }
    return {std::make_shared<const std::vector<int64_t>>(std::move(distinct)),
            std::make_shared<const std::vector<int64_t>>(std::move(ranks))};
}

// Reads ascending entries of a field, in windows that hold several where they lie close together.
class AscendingReader : public Reader {
public:
    AscendingReader(const Source& field, ElementKernels& kernels, size_t axis, IndexList indices)
        : reader_(field.open(kernels)), access_(field.access), axis_(axis),
          indices_(std::move(indices)), bytes_(field.info.type.bytes),
          entry_stride_(packed_strides(field.info.shape, bytes_, access_.order)[axis]) {}

    void read(const Box& box, const View& out) override {
        // A part of the levels at a time, so that a window of one block's depth stays small.
        Shape levels = box.shape;
        levels[axis_] = std::min(access_.block[axis_], max_array_bytes / bytes_);
        levels = grown(access_.block, levels, access_.order, window_bytes / bytes_);
        levels[axis_] = box.shape[axis_];
        for (const Box& part : Tiling(box, levels, access_.order, box.origin)) {
            read_entries(part, out.from(part.origin, box.origin));
        }
    }

private:
    void read_entries(Box box, View out) {
        const int64_t* next = &(*indices_)[box.origin[axis_]];
        const int64_t* end = next + box.shape[axis_];
        const int64_t block = access_.block[axis_];
        const int64_t entry_bytes = element_count(box.shape) / box.shape[axis_] * bytes_;
        const int64_t longest = std::max(block, window_bytes / entry_bytes);
        const auto block_start = [&](int64_t index) {
            return block == 1 ? index
                              : index - (index + block - access_.anchor[axis_] % block) % block;
        };
        // A block that holds no entry is never decoded, but plain bytes may be read through.
        const int64_t widest_step =
            std::max(block, access_.seek_bytes > 0 ? gap_bytes / entry_stride_ : 1);
        while (next != end) {
            const int64_t limit = block_start(next[0] + longest);
            int64_t count = 1;
            while (next + count != end && next[count] < limit &&
                   block_start(next[count]) - block_start(next[count - 1]) <= widest_step) {
                ++count;
            }
            box.origin[axis_] = next[0];
            box.shape[axis_] = next[count - 1] - next[0] + 1;
            if (box.shape[axis_] == count) {
                reader_->read(box, out);
            } else {
                const View window{window_.reserve(longest * entry_bytes).data(),
                                  packed_strides(box.shape, bytes_, access_.order)};
                reader_->read(box, window);
                box.shape[axis_] = count;
                move_indexed(box.shape, axis_, bytes_, window.read_only(), {next, next[0]}, out,
                             {});
            }
            next += count;
            out.data += count * out.strides[axis_];
        }
    }

    std::unique_ptr<Reader> reader_;
    Access access_;
    size_t axis_;
    IndexList indices_;
    int64_t bytes_;
    int64_t entry_stride_;
    Buffer window_;
};

MakeScout entries_scout(const MakeScout& field, size_t axis, const IndexList& indices) {
    if (!field) {
        return nullptr;
    }
    return [=] {
        return [=, scout = field()](const Box& box, Wishes& wishes) {
            Box entry = box;
            entry.shape[axis] = 1;
            for (int64_t n = box.origin[axis]; n < box.end(axis); ++n) {
                entry.origin[axis] = (*indices)[n];
                scout(entry, wishes);
            }
        };
    };
}

Source ascending_entries(const Source& field, size_t axis, const IndexList& indices) {
    Source source = field;
    const int64_t count = std::ssize(*indices);
    source.info.shape[axis] = count;
    // As many entries as one of the field's blocks holds on average, with no telling where.
    const int64_t blocks = ceil_div(field.info.shape[axis], field.access.block[axis]);
    source.access.block[axis] = std::max<int64_t>(1, ceil_div(count, std::max<int64_t>(1, blocks)));
    source.access.anchor[axis] = 1;
    source.access.reader_bytes +=
        std::max(window_bytes, element_count(field.access.block) * field.info.type.bytes);
    source.scout = entries_scout(field.scout, axis, indices);
    source.open = [=](ElementKernels& kernels) {
        return std::make_unique<AscendingReader>(field, kernels, axis, indices);
    };
    return source;
}

// Reads entries of a staged array in any order. Its indexed axis is the first.
class StagedReader : public Reader {
public:
    StagedReader(const StagedArray& staged, ElementKernels& kernels, const ArrayInfo& info,
                 IndexList indices)
        : staged_(staged), kernels_(kernels), indices_(std::move(indices)), bytes_(info.type.bytes),
          flat_(info.type), layout_(strided_layout(info.shape, staged.strides, 0)) {}

    void read(const Box& box, const View& out) override {
        const int64_t* indices = &(*indices_)[box.origin[0]];
        Box entry = box;
        entry.origin[0] = 0;
        entry.shape[0] = 1;
        const int64_t start = offset_of(entry.origin, staged_.strides);
        if (!staged_.file) {
            kernels_.gather(box.shape, bytes_, staged_.elements,
                            {&staged_.elements[start], staged_.strides}, indices, out);
            return;
        }
        const bool is_one_run =
            common_run(entry.shape, bytes_, staged_.strides, out.strides) == entry.shape;
        const auto run_bytes = static_cast<size_t>(element_count(entry.shape) * bytes_);
        const ReadAt read_at = reading_from(staged_.file);
        for (int64_t i = 0; i < box.shape[0]; ++i) {
            std::byte* to = out.data + i * out.strides[0];
            if (is_one_run) {
                read_at(start + indices[i] * staged_.strides[0], {to, run_bytes});
            } else {
                entry.origin[0] = indices[i];
                flat_.read(read_at, layout_, false, entry, {to, out.strides});
            }
        }
    }

private:
    const StagedArray& staged_;
    ElementKernels& kernels_;
    IndexList indices_;
    int64_t bytes_;
    FlatReader flat_;
    Layout layout_;
};

// Entry i is `entries[indices[i]]` along the first axis. `order` is how it will mostly be read.
Source reordered(Source entries, const IndexList& indices, const AxisOrder& order,
                 const Resources& resources) {
    entries.access.shared_bytes += bytes_per_index * std::ssize(*indices);
    const Staging staging = plan_staging(entries, order, resources);
    Source source{entries.info, block_access(Shape(order.size(), 1), MiB)};
    source.info.shape[0] = std::ssize(*indices);
    source.access.shared_bytes = entries.access.shared_bytes + staging.held_bytes;
    source.access.setup_memory = staging.peak_memory;
    if (staging.in_memory) {
        source.access.order = order;
    } else {
        // Each entry takes a read of its own, which should get as many levels as it can.
        Shape entry = entries.info.shape;
        entry[0] = 1;
        source.access.block = grown(source.access.block, entry, source.access.order,
                                    64 * KiB / entries.info.type.bytes);
    }
    source.scout = nullptr; // they are read from a temporary file
    source.open = [=, info = entries.info](ElementKernels& kernels) {
        return std::make_unique<StagedReader>(staging.get(), kernels, info, indices);
    };
    return source;
}

// Entry i of `entries`, which has the field's axes, replaces the field's entry `ascending[i]`.
Source overlaid(Source field, const Source& entries, size_t axis, const IndexList& ascending) {
    const int64_t bytes = field.info.type.bytes;
    Source source = field;
    source.access.reader_bytes += entries.access.reader_bytes + window_bytes;
    source.access.shared_bytes += entries.access.shared_bytes;
    source.access.setup_memory = entries.access.setup_memory + field.access.shared_bytes;
    source.open = [=, field = std::move(field)](ElementKernels& kernels) {
        return make_reader([=, &kernels, base = field.open(host_kernels()),
                            reader = entries.open(kernels), order = entries.access.order,
                            held = Buffer()](const Box& box, const View& out) mutable {
            base->read(box, out);
            const auto rank_of = [&](int64_t index) {
                return std::ranges::lower_bound(*ascending, index) - ascending->begin();
            };
            Box wanted = box;
            wanted.origin[axis] = rank_of(box.origin[axis]);
            wanted.shape[axis] = rank_of(box.end(axis)) - wanted.origin[axis];
            const Shape step =
                grown(Shape(order.size(), 1), wanted.shape, order, window_bytes / bytes);
            for (const Box& part : Tiling(wanted, step, order, wanted.origin)) {
                const View view{held.reserve(window_bytes).data(),
                                packed_strides(part.shape, bytes, order)};
                reader->read(part, view);
                Shape corner = part.origin;
                corner[axis] = box.origin[axis];
                kernels.scatter(part.shape, axis, bytes, view.read_only(),
                                gapless_bytes(box.shape, bytes, out), out.from(corner, box.origin),
                                {&(*ascending)[part.origin[axis]], box.origin[axis]});
            }
        });
    };
    return source;
}

} // namespace

Source gathered(const Source& field, const Indexing& indexing, const Resources& resources) {
    const Ordering ordering = order_indices(*indexing.indices, field.info.shape[indexing.axis]);
    const size_t rank = field.info.rank();
    const Source entries = transposed(ascending_entries(field, indexing.axis, ordering.distinct),
                                      buffer_order(rank, {indexing.axis}));
    const AxisOrder order = buffer_order(rank, {.levels_last = indexing.levels_last});
    Source buffer = transposed(reordered(entries, ordering.ranks, order, resources), order);
    buffer.info = buffer_info(field.info, indexing);
    return buffer;
}

Source scattered(Source field, const Source& buffer, const Indexing& indexing,
                 const Resources& resources) {
    const Ordering ordering = order_indices(*indexing.indices, field.info.shape[indexing.axis]);
    auto positions = std::make_shared<std::vector<int64_t>>(ordering.ranks->size());
    for (size_t i = 0; i < positions->size(); ++i) {
        (*positions)[(*ordering.ranks)[i]] = static_cast<int64_t>(i);
    }
    const size_t rank = field.info.rank();
    const AxisOrder to_field = inverse(buffer_order(rank, {indexing.axis}));
    const Source entries = reordered(
        transposed(buffer, inverse(buffer_order(rank, {.levels_last = indexing.levels_last}))),
        positions, permuted(to_field, field.access.order), resources);
    return overlaid(std::move(field), transposed(entries, to_field), indexing.axis,
                    ordering.distinct);
}

Source scattered(Source field, const Value& value, const Indexing& indexing) {
    const Ordering ordering = order_indices(*indexing.indices, field.info.shape[indexing.axis]);
    Source entries = constant_source(field.info.shape, field.info.type, value);
    entries.access.order = field.access.order;
    entries.access.shared_bytes = bytes_per_index * std::ssize(*indexing.indices);
    return overlaid(std::move(field), entries, indexing.axis, ordering.distinct);
}

} // namespace dicer
