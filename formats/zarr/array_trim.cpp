#include "formats/zarr/array_trim.h"

#include "core/pipeline/share.h"
#include "core/system/buffer.h"
#include "formats/zarr/shard_index.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

// A stream's later frames lie later in the file, and the earlier ones stay where they are.
void trim_shard(const ArrayPlace& place, const std::string& key, const StoredObject& file,
                size_t axis, int64_t layers) {
    std::optional<ShardIndex> index = ShardIndex::read(file, place.grid);
    if (!index) {
        damaged("{} is truncated or damaged at its index", place.store->name(key));
    }
    if (!index->keep_first(axis, layers)) {
        return;
    }
    const auto upload = place.store->create(key);
    const int64_t end = index->chunks_end();
    Buffer buffer;
    for (int64_t at = 0; at < end; at += MiB) {
        const Bytes part = buffer.reserve(std::min(MiB, end - at));
        file.read_at(at, part);
        upload->write_at(at, part);
    }
    upload->write_at(end, index->bytes());
    upload->finish();
}

} // namespace

int64_t trim_frames(const ArrayPlace& place, size_t axis, int64_t frames) {
    const Shape& file = file_shape(place.grid);
    const int64_t layers = ceil_div(frames % file[axis], place.grid.chunk[axis]);
    Box frame = whole(place.shape);
    frame.origin[axis] = frames;
    frame.shape[axis] = 1;
    int64_t removed = 0;
    for (const Box& part : blocks_in(frame, file)) {
        const std::string key = key_of(place, block_index(part.origin, file));
        const auto stored = place.store->probe(key);
        if (stored && layers == 0) {
            place.store->remove(key);
            ++removed;
        } else if (stored && !place.grid.shard.empty()) {
            trim_shard(place, key, *stored, axis, layers);
        }
    }
    place.store->flush();
    return removed;
}

} // namespace dicer::zarr
