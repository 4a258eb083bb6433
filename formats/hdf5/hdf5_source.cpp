#include "core/kernels/shuffle.h"
#include "core/pipeline/block_reader.h"
#include "core/pipeline/flat_io.h"
#include "formats/hdf5/hdf5_conventions.h"
#include "formats/hdf5/hdf5_plain.h"
#include "formats/store/files.h"

#include <algorithm>

namespace dicer {
namespace {

class Hdf5Reader : public BlockReader {
public:
    explicit Hdf5Reader(const std::shared_ptr<const Hdf5Array>& array)
        : BlockReader(array->block, zero_value(array->type.stored.type)), array_(*array),
          blocks_(array) {}

private:
    ConstView decode(const Shape& index) override {
        const StoredType& stored = array_.type.stored;
        const Bytes block = blocks_.read(scaled(index, array_.block));
        swap_bytes(block, stored.big_endian ? word_bytes(stored.type) : 1);
        return {block.data(), packed_strides(array_.block, stored.type.bytes)};
    }

    const Hdf5Array& array_;
    Hdf5Blocks blocks_;
};

} // namespace

Source hdf5_source(const std::shared_ptr<const Hdf5Array>& array) {
    const ArrayInfo& info = array->description.info;
    Source source{info, block_access(array->block, decoder_bytes(array->block_bytes())),
                  [array](ElementKernels&) { return std::make_unique<Hdf5Reader>(array); }};
    if (array->offset) {
        source = flat_source(
            info, reading_from(std::make_shared<const File>(open_input_file(array->file))),
            strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), *array->offset),
            array->type.stored.big_endian);
    }
    source.access.shared_bytes = hdf5_library_bytes(*array);
    return source;
}

Dataset hdf5_dataset(Hdf5Array array) {
    const auto shared = std::make_shared<const Hdf5Array>(std::move(array));
    return {shared->description, [shared] { return hdf5_source(shared); },
            [shared] { return hdf5_plain(shared, false); }};
}

} // namespace dicer
