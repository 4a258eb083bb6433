#include "formats/zarr/shard_index.h"

#include "core/array/layout.h"
#include "core/codec/checksum.h"

#include <algorithm>
#include <array>

namespace dicer::zarr {
namespace {

constexpr uint64_t no_chunk = ~uint64_t{0};

} // namespace

ShardIndex::ShardIndex(const Grid& grid)
    : counts_(grid_shape(grid.shard, grid.chunk)),
      words_(static_cast<size_t>(2 * element_count(counts_)), no_chunk) {}

std::optional<ShardIndex> ShardIndex::read(const StoredObject& file, const Grid& grid) {
    ShardIndex index(grid);
    const Bytes table = std::as_writable_bytes(std::span(index.words_));
    std::vector<std::byte> ending(table.size() + sizeof(uint32_t));
    if (file.size < std::ssize(ending)) {
        return std::nullopt;
    }
    file.read_at(file.size - std::ssize(ending), ending);
    memcpy(table.data(), ending.data(), table.size());
    return index.bytes() == ending ? std::optional(std::move(index)) : std::nullopt;
}

void ShardIndex::set(const Shape& chunk, int64_t offset, int64_t size) {
    int64_t entry = 0;
    for (size_t d = 0; d < counts_.size(); ++d) {
        entry = entry * counts_[d] + chunk[d] % counts_[d];
    }
    words_[2 * entry] = size > 0 ? static_cast<uint64_t>(offset) : no_chunk;
    words_[2 * entry + 1] = size > 0 ? static_cast<uint64_t>(size) : no_chunk;
}

bool ShardIndex::keep_first(size_t axis, int64_t layers) {
    const int64_t stride = packed_strides(counts_, 2)[axis];
    bool had_more = false;
    for (int64_t word = 0; word < std::ssize(words_); ++word) {
        if (word / stride % counts_[axis] >= layers) {
            had_more = std::exchange(words_[word], no_chunk) != no_chunk || had_more;
        }
    }
    return had_more;
}

int64_t ShardIndex::chunks_end() const {
    uint64_t end = 0;
    for (size_t word = 0; word < words_.size(); word += 2) {
        end = words_[word] == no_chunk ? end : std::max(end, words_[word] + words_[word + 1]);
    }
    return static_cast<int64_t>(end);
}

std::vector<std::byte> ShardIndex::bytes() const {
    const ConstBytes table = std::as_bytes(std::span(words_));
    const uint32_t checksum = crc32c_of(table);
    std::vector<std::byte> all(table.size() + sizeof(checksum));
    memcpy(all.data(), table.data(), table.size());
    memcpy(&all[table.size()], &checksum, sizeof(checksum));
    return all;
}

} // namespace dicer::zarr
