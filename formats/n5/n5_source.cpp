#include "formats/n5/n5_source.h"

#include "core/pipeline/blocks.h"
#include "core/pipeline/fetching_ahead.h"
#include "formats/n5/block_file.h"
#include "formats/n5/n5_plain.h"

#include <algorithm>

namespace dicer::n5 {
namespace {

std::string block_key(const N5Array& array, const Shape& index) {
    return join_keys(array.path, to_text({index.rbegin(), index.rend()}, "/"));
}

class N5Blocks : public BlockList {
public:
    explicit N5Blocks(const N5Array& array) : array_(array), file_(array) {}

    void locate(const Box& box, const Visit& visit) override {
        const OpaqueFetch fetch = [this] { return FetchedBytes{.bytes = file_.elements()}; };
        for (const Box& part : blocks_in(box, array_.block)) {
            const Shape index = block_index(part.origin, array_.block);
            const Shape corner = scaled(index, array_.block);
            const bool exists = file_.open(block_key(array_, index));
            const Box stored{corner, exists ? file_.shape() : Shape(corner.size(), 0)};
            const Shape filled = intersection(stored, part).shape;
            if (filled != part.shape) {
                visit({.box = {corner, array_.block}, .bytes = AbsentBytes{}, .number = 1});
            }
            if (std::ranges::min(filled) > 0) {
                visit({.box = stored,
                       .strides = packed_strides(stored.shape, array_.info.type.bytes),
                       .big_endian = true,
                       .bytes = fetch});
            }
        }
    }

    std::string name_of(const Block& /*block*/) const override { return ""; }

private:
    N5Array array_;
    BlockFile file_;
};

} // namespace

Source n5_source(const N5Array& array) {
    return with_scout(block_source(array.info, block_access(array.block, block_file_bytes(array)),
                                   zero_value(array.info.type),
                                   [array] { return std::make_unique<N5Blocks>(array); }),
                      n5_scout(array));
}

Storage n5_storage(const N5Array& array) {
    return [array](const VisitRange& visit) {
        BlockFile file(array);
        for (const Box& part : blocks_in(whole(array.info.shape), array.block)) {
            const std::string key = block_key(array, block_index(part.origin, array.block));
            const std::optional<Store::Place> place = array.store->place_of(key);
            if (!place || !file.open(key)) {
                continue;
            }
            StoredRange range{.file = place->file,
                              .offset = place->offset + file.header_bytes(),
                              .box = inside({part.origin, file.shape()}, array.info.shape),
                              .big_endian = true};
            if (array.packing == Packing::raw) {
                range.strides = packed_strides(file.shape(), array.info.type.bytes);
            } else {
                range.compressed_bytes = place->size - file.header_bytes();
            }
            visit(range);
        }
    };
}

} // namespace dicer::n5
