#include "formats/n5/n5_plain.h"

#include "core/system/scouts.h"
#include "core/verify/packed.h"
#include "formats/n5/block_file.h"

#include <algorithm>

namespace dicer::n5 {
namespace {

std::string key_holding(const N5Array& array, const Shape& point) {
    std::string key = array.path;
    for (size_t d = point.size(); d-- > 0;) {
        key = join_keys(key, std::to_string(point[d] / array.block[d]));
    }
    return key;
}

class PlainBlocks {
public:
    explicit PlainBlocks(const N5Array& array) : array_(array), file_(array) {}

    ConstBytes decode(const Shape& index) {
        if (!file_.open(key_holding(array_, scaled(index, array_.block)))) {
            return {};
        }
        const Bytes elements = file_.elements();
        reverse_words(elements, array_.info.type.bytes);
        if (file_.shape() == array_.block) {
            return elements;
        }
        const Bytes padded = padded_.reserve(array_.block_bytes()).first(array_.block_bytes());
        std::ranges::fill(padded, std::byte{});
        copy_overlap(whole(file_.shape()), elements, whole(array_.block), padded,
                     array_.info.type.bytes);
        return padded;
    }

private:
    N5Array array_;
    BlockFile file_;
    Buffer padded_;
};

} // namespace

PlainArray n5_plain(const N5Array& array) {
    const auto open = [array] {
        const auto blocks = std::make_shared<PlainBlocks>(array);
        return plain_blocks(array.block, zero_value(array.info.type),
                            [blocks](const Shape& index) { return blocks->decode(index); });
    };
    return {
        .info = array.info,
        .block = array.block,
        .decodes = true,
        .reader_bytes = block_file_bytes(array) + array.block_bytes(),
        .open = open,
        .file_of =
            [array](const Shape& point) { return array.store->name(key_holding(array, point)); },
        .scout = n5_scout(array)};
}

KeyList block_keys(const N5Array& array) {
    const Box all = whole(array.info.shape);
    return {tile_count(all, array.block), [array, all](int64_t number) {
                return key_holding(array, nth_tile(all, array.block, number).origin);
            }};
}

MakeScout n5_scout(const N5Array& array) {
    if (!array.store->is_remote()) {
        return nullptr;
    }
    return [array] {
        return [array](const Box& box, Wishes& wishes) {
            if (wishes.is_for_indexes()) {
                return;
            }
            visit_cells(box, array.block, [&](const Shape&, const Box& part) {
                wishes.object(stored_bound(array.block_bytes()), [&](int64_t bytes) {
                    return array.store->open_ahead(key_holding(array, part.origin), {bytes});
                });
            });
        };
    };
}

} // namespace dicer::n5
