// Reading and writing elements that lie in a file uncompressed.
#pragma once

#include "core/kernels/box_copier.h"
#include "core/pipeline/source.h"
#include "core/pipeline/target.h"
#include "core/system/buffer.h"
#include "core/system/file.h"

namespace dicer {

using ReadAt = std::function<void(int64_t offset, Bytes out)>;
using WriteAt = std::function<void(int64_t offset, ConstBytes bytes)>;
ReadAt reading_from(std::shared_ptr<const File> file);
WriteAt writing_to(const File& file);

// For one thread. Within a tile, it asks for bytes in ascending order.
class FlatReader {
public:
    explicit FlatReader(const ElementType& type);

    void read(const ReadAt& read_at, const Layout& layout, bool big_endian, const Box& box,
              const View& out);

private:
    void read_strided(const ReadAt& read_at, int64_t offset, const Shape& strides,
                      int64_t swapped_word, const Shape& shape, const View& out);

    int64_t element_bytes_;
    int64_t word_bytes_;
    BoxCopier copier_;
    Buffer scratch_;
};

Access flat_access(const Shape& shape, int64_t element_bytes, const Layout& layout);
Source flat_source(ArrayInfo info, ReadAt read_at, Layout layout, bool big_endian);

// Writes the leading `box.shape` of a chunk, which must lie within one of the layout's tiles.
void write_flat(const WriteAt& write_at, const Layout& layout, int64_t element_bytes,
                const Box& box, const ConstView& chunk);

// The same for a layout whose gaps hold `fill` and belong to no other chunk than the one around
// them. Short runs are written together with those gaps.
void write_spaced(const WriteAt& write_at, const Shape& shape, const Layout& layout,
                  const Value& fill, const Box& box, const ConstView& chunk);

// A chunk shape for an output that has none of its own: long runs in `order`, and a good fit with
// the source's blocks. For an `in_order` output, successive chunks are adjacent.
Shape flat_chunk(const ArrayInfo& info, const Access& access, const AxisOrder& order,
                 bool in_order);

// One level of such chunks, uncompressed.
Target flat_target(const ArrayInfo& info, const Access& access, const AxisOrder& order,
                   bool in_order = false);

} // namespace dicer
