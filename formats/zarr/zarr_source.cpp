#include "formats/zarr/zarr_source.h"

#include "core/codec/blosc_parts.h"
#include "core/kernels/shuffle.h"
#include "core/pipeline/block_reader.h"
#include "formats/zarr/chunk_file.h"

#include <algorithm>

namespace dicer {
namespace {

// Each run of rows decodes about one Blosc block in vain, at a quarter of the speed of a read.
constexpr int64_t decoding_cost = 4;
constexpr int64_t least_parted_chunk_bytes = 2 * MiB;
constexpr int64_t least_blocks_per_chunk = 8;

// Finds chunks by their position in the grid.
class ChunkFinder {
public:
    explicit ChunkFinder(const ZarrArray& array)
        : array_(array), file_(array), per_file_(grid_shape(array.file_shape(), array.chunk)),
          entries_{
              0, per_file_, Shape(per_file_.size(), 0),
              packed_strides(per_file_, 1,
                             array.sharding ? array.sharding->index_order : array.chunk_order)} {}

    // Opens the chunk's file, and returns its entry there.
    int64_t find(const Shape& index) {
        file_.open(join_keys(array_.path, key_of(block_index(index, per_file_))));
        return offset_of(index, entries_);
    }

    ChunkFile& file() { return file_; }

private:
    std::string key_of(const Shape& file) const {
        if (array_.is_scalar) {
            return array_.key_prefix.empty() ? "0" : array_.key_prefix;
        }
        const std::string numbers = to_text(file, array_.separator);
        return array_.key_prefix.empty() ? numbers : array_.key_prefix + array_.separator + numbers;
    }

    ZarrArray array_;
    ChunkFile file_;
    Shape per_file_;
    Layout entries_;
};

Shape chunk_strides(const ZarrArray& array) {
    return packed_strides(array.chunk, array.info.type.bytes, array.chunk_order);
}

class ZarrReader : public BlockReader {
public:
    explicit ZarrReader(const ZarrArray& array)
        : BlockReader(array.chunk, array.fill), chunks_(array), strides_(chunk_strides(array)),
          swapped_word_(array.big_endian ? word_bytes(array.info.type) : 1) {}

private:
    ConstView decode(const Shape& index) override {
        const Bytes chunk = chunks_.file().chunk(chunks_.find(index));
        swap_bytes(chunk, swapped_word_);
        return {chunk.data(), strides_};
    }

    ChunkFinder chunks_;
    Shape strides_;
    int64_t swapped_word_;
};

// Decodes only the Blosc blocks that a box needs. Within a `sheet` of a chunk, the gaps between a
// box's rows are shorter than a block.
class RowReader : public Reader {
public:
    RowReader(const ZarrArray& array, Shape sheet)
        : array_(array), sheet_(std::move(sheet)), strides_(chunk_strides(array)), chunks_(array),
          copier_(array.info.type.bytes) {}

    void read(const Box& box, const View& out) override {
        for (const Box& part : blocks_in(box, array_.chunk)) {
            const Shape index = block_index(part.origin, array_.chunk);
            const int64_t entry = chunks_.find(index);
            const View target = out.from(part.origin, box.origin);
            if (!chunks_.file().has(entry)) {
                fill_box(part.shape, target, array_.fill);
                open_index_.clear();
                continue;
            }
            try {
                if (index != open_index_) {
                    open_index_.clear();
                    parts_.open(chunks_.file().stored(entry), array_.chunk_bytes());
                    open_index_ = index;
                }
                copy_rows(part, target);
            } catch (const Damage& damage) {
                damaged("{}: {}", chunks_.file().name(entry), damage.what());
            }
        }
    }

private:
    void copy_rows(const Box& part, const View& out) {
        const Layout within_chunk{0, array_.chunk, Shape(strides_.size(), 0), strides_};
        for (const Box& rows : blocks_in(part, sheet_)) {
            const int64_t first = offset_of(rows.origin, within_chunk);
            const int64_t size = span_bytes(rows.shape, array_.info.type.bytes, strides_);
            const ConstBytes chunk = parts_.decode(first, first + size);
            copier_.copy(rows.shape, {&chunk[first], strides_}, out.from(rows.origin, part.origin));
        }
    }

    ZarrArray array_;
    Shape sheet_;
    Shape strides_;
    ChunkFinder chunks_;
    BloscParts parts_;
    Shape open_index_;
    BoxCopier copier_;
};

// The size of the first chunk's Blosc blocks, if chunks like it can be read in parts.
std::optional<int64_t> partial_block_bytes(const ZarrArray& array) {
    if (array.filters.size() != 1 || array.filters[0].kind != Filter::blosc || array.big_endian ||
        is_packed_whole(array) || array.chunk_bytes() < least_parted_chunk_bytes ||
        !array.store->suits_partial_reads()) {
        return std::nullopt;
    }
    try {
        ChunkFinder chunks(array);
        const int64_t entry = chunks.find(Shape(array.chunk.size(), 0));
        if (!chunks.file().has(entry)) {
            return std::nullopt;
        }
        BloscParts parts;
        parts.open(chunks.file().stored(entry), array.chunk_bytes());
        return parts.block_bytes();
    } catch (const Damage&) {
        return std::nullopt; // reading that chunk reports it, if it is wanted
    }
}

} // namespace

Source zarr_source(const ZarrArray& array) {
    Access access = block_access(decoded_block(array), chunk_file_bytes(array));
    access.order = array.chunk_order;
    return {array.info, access,
            [array](ElementKernels&) { return std::make_unique<ZarrReader>(array); }};
}

Source zarr_source_by_rows(const ZarrArray& array) {
    Source source = zarr_source(array);
    const auto block_bytes = partial_block_bytes(array);
    if (!block_bytes || least_blocks_per_chunk * *block_bytes > array.chunk_bytes()) {
        return source;
    }
    const Shape strides = chunk_strides(array);
    const AxisOrder& order = array.chunk_order;
    Shape sheet = array.chunk;
    size_t cut = 0; // the outermost axis along which a block holds a whole step
    for (; cut + 1 < order.size() && strides[order[cut]] > *block_bytes; ++cut) {
        sheet[order[cut]] = 1;
    }
    // The planner takes a run to end where the array's rows do, not where a chunk's do.
    for (size_t i = std::min(cut + 1, order.size() - 1); i < order.size(); ++i) {
        if (array.chunk[order[i]] < array.info.shape[order[i]]) {
            return source;
        }
    }
    source.access.block = sheet;
    source.access.block[order[cut]] = 1;
    source.access.seek_bytes = decoding_cost * *block_bytes;
    source.open = [array, sheet](ElementKernels&) {
        return std::make_unique<RowReader>(array, sheet);
    };
    return source;
}

} // namespace dicer
