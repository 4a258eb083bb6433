#pragma once

#include "core/pipeline/target.h"
#include "core/store/store.h"

#include <optional>
#include <vector>

namespace dicer::zarr {

// The index at the end of a shard that dicer writes: its chunks in C order, and a checksum.
class ShardIndex {
public:
    // Of a shard without chunks.
    explicit ShardIndex(const Grid& grid);
    // Empty if the file is cut short or damaged there.
    static std::optional<ShardIndex> read(const StoredObject& file, const Grid& grid);

    // `chunk` is a position in the array's grid of chunks. A size of 0 makes it absent.
    void set(const Shape& chunk, int64_t offset, int64_t size);
    // Makes all but so many layers of chunks along `axis` absent. Returns whether any was not.
    bool keep_first(size_t axis, int64_t layers);

    // Where the last chunk ends.
    int64_t chunks_end() const;
    std::vector<std::byte> bytes() const;

private:
    Shape counts_;
    std::vector<uint64_t> words_; // an offset and a size for each chunk
};

} // namespace dicer::zarr
