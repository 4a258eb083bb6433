#include "formats/zarr/zarr_storage.h"

#include "core/verify/packed.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_source.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

void visit_chunks(const ZarrArray& array, const ChunkFile& file, const Box& file_box,
                  const Store::Place& place, const VisitRange& visit) {
    const bool is_verbatim = std::ranges::all_of(array.filters, &Filter::is_checksum);
    const Shape entry_strides =
        packed_strides(grid_shape(array.file_shape(), array.chunk), 1,
                       array.sharding ? array.sharding->index_order : array.chunk_order);
    StoredRange range{.file = place.file, .big_endian = array.big_endian};
    if (is_verbatim) {
        range.strides = packed_strides(array.chunk, array.info.type.bytes, array.chunk_order);
    }
    for (int64_t n = 0, count = tile_count(file_box, array.chunk); n < count; ++n) {
        range.box = nth_tile(file_box, array.chunk, n);
        int64_t entry = 0;
        for (size_t d = 0; d < entry_strides.size(); ++d) {
            entry += (range.box.origin[d] - file_box.origin[d]) / array.chunk[d] * entry_strides[d];
        }
        if (file.has(entry)) {
            const int64_t size = file.stored(entry).size; // which checks the extent
            range.offset = place.offset + static_cast<int64_t>(file.extent(entry).first);
            range.compressed_bytes = is_verbatim ? 0 : size;
            visit(range);
        }
    }
}

} // namespace

Storage zarr_storage(const ZarrArray& array) {
    return [array](const VisitRange& visit) {
        const Box all = whole(array.info.shape);
        ChunkFile file(array);
        for (int64_t n = 0, count = tile_count(all, array.file_shape()); n < count; ++n) {
            const Box box = nth_tile(all, array.file_shape(), n);
            const std::string key =
                join_keys(array.path,
                          chunk_key(array, unravel(n, grid_shape(all.shape, array.file_shape()))));
            const std::optional<Store::Place> place = array.store->place_of(key);
            if (place && (place->is_compressed || is_packed_whole(array))) {
                visit({.file = place->file,
                       .offset = place->offset,
                       .box = box,
                       .compressed_bytes = place->size});
            } else if (place) {
                file.open(key);
                visit_chunks(array, file, box, *place, visit);
            }
        }
    };
}

} // namespace dicer::zarr
