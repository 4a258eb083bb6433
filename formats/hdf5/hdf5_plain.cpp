#include "formats/hdf5/hdf5_plain.h"

#include "core/verify/packed.h"
#include "core/verify/plain_decoder.h"
#include "formats/hdf5/hdf5_remote.h"

namespace dicer::hdf5 {

namespace {

Value fill_of(const Hdf5Array& array) {
    const auto lock = lock_hdf5();
    Value fill = zero_value(array.type.stored.type);
    h5_checked(H5Pget_fill_value(H5Id(H5Dget_create_plist(array.dataset), "its layout"),
                                 array.type.in_memory, fill.data()),
               "its fill value");
    return fill;
}

class PlainBlocks {
public:
    // Unless `fill` is empty, each stored chunk's padding must hold it.
    PlainBlocks(const std::shared_ptr<const Hdf5Array>& array, Value fill)
        : array_(*array), fill_(std::move(fill)), fetcher_(array) {}

    ConstBytes decode(const Shape& index) {
        const Box box{scaled(index, array_.block), array_.block};
        BlockFetcher::Fetched fetched;
        Bytes block;
        try {
            fetched = fetcher_.fetch(box.origin);
            block = decoder_.decode_exactly(fetched.filters, fetched.bytes, array_.block_bytes());
        } catch (const Damage& damage) {
            damaged("{}: {}", fetcher_.name_of(box.origin), damage.what());
        }
        const StoredType& stored = array_.type.stored;
        reverse_words(block, stored.big_endian ? word_bytes(stored.type) : 1);
        if (!fill_.empty() && fetched.is_stored_chunk &&
            !padding_holds(box, block, whole(array_.description.info.shape), fill_)) {
            damaged("{}: the padding of the chunk at [{}] is not the fill value", array_.name,
                    to_text(box.origin));
        }
        return block;
    }

private:
    const Hdf5Array& array_;
    Value fill_;
    BlockFetcher fetcher_;
    PlainDecoder decoder_;
};

} // namespace

// Even a contiguous dataset goes through H5Dread here, which checks the converter's offset.
PlainArray hdf5_plain(const std::shared_ptr<const Hdf5Array>& array, bool checks_padding) {
    const Value fill = checks_padding ? fill_of(*array) : Value();
    const auto open = [=] {
        const auto blocks = std::make_shared<PlainBlocks>(array, fill);
        return plain_blocks(array->block, zero_value(array->type.stored.type),
                            [blocks](const Shape& index) { return blocks->decode(index); });
    };
    return {.info = array->description.info,
            .block = array->block,
            .decodes = true,
            .reader_bytes = decoder_bytes(array->block_bytes()),
            .shared_bytes = hdf5_library_bytes(*array),
            .open = open,
            .file_of = [name = array->name](const Shape&) { return name; },
            .scout = hdf5_scout(array)};
}

} // namespace dicer::hdf5
