#include "formats/zarr/zarr_source.h"

#include "core/codec/blosc_parts.h"
#include "core/codec/decoder.h"
#include "core/pipeline/blocks.h"
#include "core/pipeline/fetching_ahead.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_remote.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

// Each run of rows decodes about one Blosc block in vain, at a quarter of the speed of a read.
constexpr int64_t decoding_cost = 4;
constexpr int64_t least_parted_chunk_bytes = 2 * MiB;
constexpr int64_t least_blocks_per_chunk = 8;

Shape chunk_strides(const ZarrArray& array) {
    return packed_strides(array.chunk, array.info.type.bytes, array.chunk_order);
}

class ChunkList : public BlockList {
public:
    // With a `sheet`, the chunks are Blosc frames that are read a few rows at a time.
    ChunkList(const ZarrArray& array, Shape sheet)
        : array_(array), sheet_(std::move(sheet)), file_(array, std::make_unique<Decoder>()),
          per_file_(grid_shape(array.file_shape(), array.chunk)),
          entries_(entry_layout(array)), block_{.box = whole(array.chunk),
                                                .strides = chunk_strides(array),
                                                .big_endian = array.big_endian} {}

    void locate(const Box& box, const Visit& visit) override {
        for (const Box& part : blocks_in(box, array_.chunk)) {
            const Shape index = block_index(part.origin, array_.chunk);
            file_.open(join_keys(array_.path, chunk_key(array_, block_index(index, per_file_))));
            entry_ = offset_of(index, entries_);
            block_.box.origin = scaled(index, array_.chunk);
            if (!file_.has(entry_)) {
                block_.bytes = AbsentBytes{};
            } else if (sheet_.empty()) {
                block_.bytes = EncodedBytes{file_.stored(entry_), array_.filters};
            } else {
                block_.bytes = BloscRows{file_.stored(entry_), sheet_};
            }
            visit(block_);
        }
    }

    std::string name_of(const Block& /*block*/) const override { return file_.name(entry_); }

private:
    ZarrArray array_;
    Shape sheet_;
    ChunkFile file_;
    Shape per_file_;
    Layout entries_;
    int64_t entry_ = 0;
    Block block_;
};

Source chunk_source(const ZarrArray& array, const Shape& sheet) {
    Access access = block_access(decoded_block(array), chunk_file_bytes(array));
    access.order = array.chunk_order;
    return with_scout(
        block_source(array.info, access, array.fill,
                     [array, sheet] { return std::make_unique<ChunkList>(array, sheet); }),
        zarr_scout(array));
}

// The size of the first chunk's Blosc blocks, if chunks like it can be read in parts.
std::optional<int64_t> partial_block_bytes(const ZarrArray& array) {
    if (array.filters.size() != 1 || array.filters[0].kind != Filter::blosc || array.big_endian ||
        is_packed_whole(array) || array.chunk_bytes() < least_parted_chunk_bytes ||
        !array.store->suits_partial_reads()) {
        return std::nullopt;
    }
    try {
        std::optional<int64_t> block_bytes;
        ChunkList(array, {}).locate(whole(array.chunk), [&](const Block& first) {
            if (const auto* frame = std::get_if<EncodedBytes>(&first.bytes)) {
                BloscParts parts;
                parts.open(frame->object, array.chunk_bytes());
                block_bytes = parts.block_bytes();
            }
        });
        return block_bytes;
    } catch (const Damage&) {
        return std::nullopt; // reading that chunk reports it, if it is wanted
    }
}

} // namespace

std::string chunk_key(const ZarrArray& array, const Shape& file) {
    if (array.is_scalar) {
        return array.key_prefix.empty() ? "0" : array.key_prefix;
    }
    const std::string numbers = to_text(file, array.separator);
    return array.key_prefix.empty() ? numbers : array.key_prefix + array.separator + numbers;
}

Layout entry_layout(const ZarrArray& array) {
    const Shape per_file = grid_shape(array.file_shape(), array.chunk);
    return {0, per_file, Shape(per_file.size(), 0),
            packed_strides(per_file, 1,
                           array.sharding ? array.sharding->index_order : array.chunk_order)};
}

Source zarr_source(const ZarrArray& array) { return chunk_source(array, {}); }

Source zarr_source_by_rows(const ZarrArray& array) {
    const auto block_bytes = partial_block_bytes(array);
    if (!block_bytes || least_blocks_per_chunk * *block_bytes > array.chunk_bytes()) {
        return zarr_source(array);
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
            return zarr_source(array);
        }
    }
    Source source = chunk_source(array, sheet);
    source.access.block = sheet;
    source.access.block[order[cut]] = 1;
    source.access.seek_bytes = decoding_cost * *block_bytes;
    return source;
}

} // namespace dicer::zarr
