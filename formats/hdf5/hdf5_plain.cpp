#include "formats/hdf5/hdf5_plain.h"

#include "core/verify/packed.h"

namespace dicer {

// Even a contiguous dataset goes through H5Dread here, which checks the converter's offset.
PlainArray hdf5_plain(const std::shared_ptr<const Hdf5Array>& array) {
    const StoredType& stored = array->type.stored;
    const auto open = [array, stored] {
        const auto decode = [=, blocks = std::make_shared<Hdf5Blocks>(array)](const Shape& index) {
            const Bytes block = blocks->read(scaled(index, array->block));
            reverse_words(block, stored.big_endian ? word_bytes(stored.type) : 1);
            return block;
        };
        return plain_blocks(array->block, zero_value(stored.type), decode);
    };
    return {.info = array->description.info,
            .block = array->block,
            .decodes = true,
            .reader_bytes = decoder_bytes(array->block_bytes()) + hdf5_library_bytes(*array),
            .open = open,
            .file_of = [name = array->name](const Shape&) { return name; }};
}

} // namespace dicer
