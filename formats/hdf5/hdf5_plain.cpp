#include "formats/hdf5/hdf5_plain.h"

#include "core/verify/packed.h"

namespace dicer {

namespace {

Value fill_of(const Hdf5Array& array) {
    const auto lock = lock_hdf5();
    Value fill = zero_value(array.type.stored.type);
    h5_checked(H5Pget_fill_value(H5Id(H5Dget_create_plist(array.dataset), "its layout"),
                                 array.type.in_memory, fill.data()),
               "its fill value");
    return fill;
}

} // namespace

// Even a contiguous dataset goes through H5Dread here, which checks the converter's offset.
PlainArray hdf5_plain(const std::shared_ptr<const Hdf5Array>& array, bool checks_padding) {
    const StoredType& stored = array->type.stored;
    const Value fill = checks_padding ? fill_of(*array) : Value();
    const auto open = [=] {
        const auto decode = [=, blocks = std::make_shared<Hdf5Blocks>(array)](const Shape& index) {
            const Bytes block = blocks->read(scaled(index, array->block));
            reverse_words(block, stored.big_endian ? word_bytes(stored.type) : 1);
            const Box box{scaled(index, array->block), array->block};
            if (checks_padding && blocks->was_stored() &&
                !padding_holds(box, block, whole(array->description.info.shape), fill)) {
                damaged("{}: the padding of the chunk at [{}] is not the fill value", array->name,
                        to_text(box.origin));
            }
            return block;
        };
        return plain_blocks(array->block, zero_value(stored.type), decode);
    };
    return {.info = array->description.info,
            .block = array->block,
            .decodes = true,
            .reader_bytes = decoder_bytes(array->block_bytes()),
            .shared_bytes = hdf5_library_bytes(*array),
            .open = open,
            .file_of = [name = array->name](const Shape&) { return name; }};
}

} // namespace dicer
