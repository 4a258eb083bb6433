#include "core/pipeline/flat_io.h"

#include "core/kernels/shuffle.h"

#include <algorithm>

namespace dicer {
namespace {

// A read call costs about as much as copying this many bytes, so smaller gaps are read through.
constexpr int64_t call_bytes = 2 * KiB;
constexpr int64_t scratch_bytes = 512 * KiB;

// The part of `shape` that is worth one read into scratch memory.
Shape scratch_run(const Shape& shape, int64_t element_bytes, const Shape& strides) {
    Shape run(shape.size(), 1);
    const AxisOrder order = order_of(strides);
    int64_t span = element_bytes;
    for (size_t i = order.size(); i-- > 0;) {
        const size_t d = order[i];
        if (shape[d] == 1) {
            continue;
        }
        if (strides[d] - span > call_bytes) {
            break;
        }
        run[d] = std::clamp<int64_t>(1 + (scratch_bytes - span) / strides[d], 1, shape[d]);
        span += (run[d] - 1) * strides[d];
        if (run[d] < shape[d]) {
            break;
        }
    }
    return run;
}

// Near `wanted`, and a multiple or a divisor of `block`.
int64_t fitted(int64_t wanted, int64_t block) {
    if (wanted >= block) {
        return wanted / block * block;
    }
    for (int64_t divisor = wanted; 4 * divisor > wanted; --divisor) {
        if (block % divisor == 0) {
            return divisor;
        }
    }
    return wanted;
}

} // namespace

ReadAt reading_from(std::shared_ptr<const File> file) {
    return [file = std::move(file)](int64_t offset, Bytes out) { file->read_at(offset, out); };
}

WriteAt writing_to(const File& file) {
    return [&file](int64_t offset, ConstBytes bytes) { file.write_behind(offset, bytes); };
}

FlatReader::FlatReader(const ElementType& type)
    : element_bytes_(type.bytes), word_bytes_(word_bytes(type)), copier_(element_bytes_) {}

void FlatReader::read_strided(const ReadAt& read_at, int64_t offset, const Shape& strides,
                              int64_t swapped_word, const Shape& shape, const View& out) {
    const Shape in_place = common_run(shape, element_bytes_, strides, out.strides);
    const Shape buffered = scratch_run(shape, element_bytes_, strides);
    const int64_t in_place_bytes = element_count(in_place) * element_bytes_;
    const bool direct =
        in_place_bytes >= 2 * call_bytes || element_count(in_place) >= element_count(buffered);
    for (const Box& run : Tiling(whole(shape), direct ? in_place : buffered, order_of(strides),
                                 Shape(shape.size(), 0))) {
        const int64_t at = offset + offset_of(run.origin, strides);
        const View target{out.data + offset_of(run.origin, out.strides), out.strides};
        const Bytes bytes =
            direct
                ? Bytes(target.data, static_cast<size_t>(in_place_bytes))
                : scratch_.reserve(scratch_bytes)
                      .first(static_cast<size_t>(span_bytes(run.shape, element_bytes_, strides)));
        read_at(at, bytes);
        if (direct) {
            swap_bytes(bytes, swapped_word);
            continue;
        }
        if (swapped_word > 1) {
            // Run by run, since a gap need not be a whole number of words.
            const Shape packed = common_run(run.shape, element_bytes_, strides, strides);
            const auto size = static_cast<size_t>(element_count(packed) * element_bytes_);
            for (const Box& part : Tiling(whole(run.shape), packed)) {
                swap_bytes({bytes.data() + offset_of(part.origin, strides), size}, swapped_word);
            }
        }
        copier_.copy(run.shape, {bytes.data(), strides}, target);
    }
}

void FlatReader::read(const ReadAt& read_at, const Layout& layout, bool big_endian, const Box& box,
                      const View& out) {
    for (const Box& part : blocks_in(box, layout.tile)) {
        read_strided(read_at, offset_of(part.origin, layout), layout.strides,
                     big_endian ? word_bytes_ : 1, part.shape, out.from(part.origin, box.origin));
    }
}

Access flat_access(const Shape& shape, int64_t element_bytes, const Layout& layout) {
    Access access = block_access(Shape(shape.size(), 1), scratch_bytes);
    access.order = order_of(layout.strides);
    if (element_count(grid_shape(shape, layout.tile)) > 1) {
        // Treating a good part of each tile as a block keeps the reads long.
        access.block = grown(access.block, layout.tile, access.order, 64 * KiB / element_bytes);
    } else {
        access.seek_bytes = call_bytes;
    }
    return access;
}

Source flat_source(ArrayInfo info, ReadAt read_at, Layout layout, bool big_endian) {
    const ElementType type = info.type;
    Access access = flat_access(info.shape, info.type.bytes, layout);
    return {std::move(info), std::move(access),
            [type, big_endian, read_at = std::move(read_at),
             layout = std::move(layout)](ElementKernels&) {
                return make_reader(
                    [=, flat = FlatReader(type)](const Box& box, const View& out) mutable {
                        flat.read(read_at, layout, big_endian, box, out);
                    });
            }};
}

void write_flat(const WriteAt& write_at, const Layout& layout, int64_t element_bytes,
                const Box& box, const ConstView& chunk) {
    const Shape run = common_run(box.shape, element_bytes, layout.strides, chunk.strides);
    const auto run_bytes = static_cast<size_t>(element_count(run) * element_bytes);
    for (const Box& part : Tiling(box, run, order_of(layout.strides), box.origin)) {
        write_at(offset_of(part.origin, layout),
                 {chunk.from(part.origin, box.origin).data, run_bytes});
    }
}

void write_spaced(const WriteAt& write_at, const Shape& shape, const Layout& layout,
                  const Value& fill, const Box& box, const ConstView& chunk) {
    const int64_t bytes = std::ssize(fill);
    // Past the first axis that the chunk does not span, a gap holds other chunks' elements.
    Shape own(shape.size(), 1);
    const AxisOrder order = order_of(layout.strides);
    for (auto d = order.rbegin(); d != order.rend(); ++d) {
        own[*d] = box.shape[*d];
        if (own[*d] < shape[*d]) {
            break;
        }
    }
    const Shape run = scratch_run(own, bytes, layout.strides);
    if (element_count(run) <=
        element_count(common_run(box.shape, bytes, layout.strides, chunk.strides))) {
        write_flat(write_at, layout, bytes, box, chunk);
        return;
    }
    Buffer scratch;
    BoxCopier copier(bytes);
    for (const Box& part : Tiling(box, run, order, box.origin)) {
        const Bytes spaced = scratch.reserve(span_bytes(part.shape, bytes, layout.strides));
        fill_elements(spaced, fill);
        copier.copy(part.shape, chunk.from(part.origin, box.origin),
                    {spaced.data(), layout.strides});
        write_at(offset_of(part.origin, layout), spaced);
    }
}

Shape flat_chunk(const ArrayInfo& info, const Access& access, const AxisOrder& order,
                 bool in_order) {
    const Shape& shape = info.shape;
    const int64_t bytes = info.type.bytes;
    // A transpose needs some length along the source's fastest axis too.
    Shape unit = grown(Shape(shape.size(), 1), shape, access.order, ceil_div(64, bytes));
    Shape limit = grown(access.block, shape, order, 32 * MiB / bytes);
    std::ranges::transform(limit, unit, limit.begin(), std::ranges::max);
    int64_t elements = MiB / bytes;
    if (in_order) {
        const int64_t slab = element_count(as_slab(unit, shape, order));
        elements = std::clamp(slab, elements, 4 * elements);
        unit.assign(shape.size(), 1);
        limit = shape;
    }
    Shape chunk = grown(unit, limit, order, elements);
    for (size_t d = 0; d < chunk.size(); ++d) {
        if (chunk[d] < shape[d]) {
            const int64_t even_share = ceil_div(shape[d], ceil_div(shape[d], chunk[d]));
            chunk[d] = access.block[d] == 1 && 8 * chunk[d] > shape[d]
                           ? even_share
                           : fitted(chunk[d], access.block[d]);
        }
    }
    return chunk;
}

Target flat_target(const ArrayInfo& info, const Access& access, const AxisOrder& order,
                   bool in_order) {
    return {.levels = {{.chunk = flat_chunk(info, access, order, in_order), .order = order}},
            .fill = zero_value(info.type),
            .in_order = in_order};
}

} // namespace dicer
