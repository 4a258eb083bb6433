#include "core/kernels/shuffle.h"
#include "core/pipeline/block_reader.h"
#include "core/pipeline/flat_io.h"
#include "formats/hdf5/hdf5_format.h"
#include "formats/hdf5/hdf5_plain.h"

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

Source hdf5_source(const std::shared_ptr<const Hdf5Array>& array) {
    const ArrayInfo& info = array->description.info;
    Source source{info, block_access(array->block, decoder_bytes(array->block_bytes())),
                  [array](ElementKernels&) { return std::make_unique<Hdf5Reader>(array); }};
    if (array->offset) {
        source = flat_source(
            info, reading_from(std::make_shared<const File>(File::open(array->file))),
            strided_layout(info.shape, packed_strides(info.shape, info.type.bytes), *array->offset),
            array->type.stored.big_endian);
    }
    source.access.shared_bytes = hdf5_library_bytes(*array);
    return source;
}

} // namespace

// The signature may follow a block of the user's own, so the library looks for it.
bool is_hdf5(const Probe& probe) {
    const auto lock = lock_hdf5();
    return !probe.head.empty() && H5Fis_hdf5(probe.path.c_str()) > 0;
}

Dataset open_hdf5(const Path& path, const OpenOptions& options) {
    const auto array = std::make_shared<const Hdf5Array>(open_hdf5_array(path, options));
    return {array->description, [array] { return hdf5_source(array); },
            [array] { return hdf5_plain(array); }};
}

} // namespace dicer
