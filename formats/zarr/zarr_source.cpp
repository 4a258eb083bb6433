#include "formats/zarr/zarr_source.h"

#include "core/kernels/shuffle.h"
#include "core/pipeline/block_reader.h"
#include "formats/zarr/chunk_file.h"

namespace dicer {
namespace {

class ZarrReader : public BlockReader {
public:
    explicit ZarrReader(const ZarrArray& array)
        : BlockReader(array.chunk, array.fill), array_(array), file_(array),
          per_file_(grid_shape(array.file_shape(), array.chunk)),
          entry_strides_(packed_strides(
              per_file_, 1, array.sharding ? array.sharding->index_order : array.chunk_order)),
          strides_(packed_strides(array.chunk, array.info.type.bytes, array.chunk_order)) {}

private:
    std::string key_of(const Shape& file) const {
        if (array_.is_scalar) {
            return array_.key_prefix.empty() ? "0" : array_.key_prefix;
        }
        const std::string numbers = to_text(file, array_.separator);
        return array_.key_prefix.empty() ? numbers : array_.key_prefix + array_.separator + numbers;
    }

    ConstView decode(const Shape& index) override {
        file_.open(join_keys(array_.path, key_of(block_index(index, per_file_))));
        const Layout entries{0, per_file_, Shape(index.size(), 0), entry_strides_};
        const Bytes chunk = file_.chunk(offset_of(index, entries));
        swap_bytes(chunk, array_.big_endian ? word_bytes(array_.info.type) : 1);
        return {chunk.data(), strides_};
    }

    ZarrArray array_;
    ChunkFile file_;
    Shape per_file_;
    Shape entry_strides_;
    Shape strides_;
};

} // namespace

Source zarr_source(const ZarrArray& array) {
    Access access = block_access(decoded_block(array), chunk_file_bytes(array));
    access.order = array.chunk_order;
    return {array.info, access,
            [array](ElementKernels&) { return std::make_unique<ZarrReader>(array); }};
}

} // namespace dicer
