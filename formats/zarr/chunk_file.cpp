#include "formats/zarr/chunk_file.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

constexpr uint64_t absent = ~uint64_t{0};

int64_t entry_count(const ZarrArray& array) {
    return element_count(grid_shape(array.file_shape(), array.chunk));
}

int64_t shard_bound(const ZarrArray& array) {
    return stored_bound(entry_count(array) * (array.chunk_bytes() + 128));
}

} // namespace

bool is_packed_whole(const ZarrArray& array) {
    return array.sharding && !array.sharding->filters.empty();
}

int64_t index_bytes(const ZarrArray& array) {
    return 16 * entry_count(array) + 4 * std::ssize(array.sharding->index_filters);
}

int64_t chunk_file_bytes(const ZarrArray& array) {
    return decoder_bytes(array.chunk_bytes()) + 16 * entry_count(array) +
           (is_packed_whole(array) ? decoder_bytes(shard_bound(array)) : 0);
}

const Shape& decoded_block(const ZarrArray& array) {
    return is_packed_whole(array) ? array.file_shape() : array.chunk;
}

ChunkFile::ChunkFile(ZarrArray array, std::unique_ptr<AnyDecoder> shard_decoder)
    : array_(std::move(array)), shard_decoder_(std::move(shard_decoder)) {}

void ChunkFile::read_index() {
    const Sharding& sharding = *array_.sharding;
    if (is_packed_whole(array_)) {
        if (object_->size > stored_bound(shard_bound(array_))) {
            damaged("it is larger than its shape allows");
        }
        const Bytes stored = shard_buffer_.reserve(object_->size);
        object_->read_at(0, stored);
        const Bytes shard = shard_decoder_->decode(sharding.filters, stored, shard_bound(array_));
        object_ = {std::ssize(shard), [shard](int64_t offset, Bytes out) {
                       std::ranges::copy(shard.subspan(offset, out.size()), out.begin());
                   }};
    }
    const int64_t table_bytes = 16 * entry_count(array_);
    const int64_t size = index_bytes(array_);
    if (object_->size < size) {
        damaged("it is truncated: {} bytes cannot hold an index of {}", object_->size, size);
    }
    index_ = index_buffer_.reserve(size);
    object_->read_at(sharding.index_at_start ? 0 : object_->size - size, index_);
    concerning("truncated or damaged at its index",
               [&] { decoder_.decode_exactly(sharding.index_filters, index_, table_bytes); });
}

void ChunkFile::open(const std::string& key) {
    if (key == key_) {
        return;
    }
    key_.clear();
    object_ = array_.store->open(key);
    if (object_ && array_.sharding) {
        concerning(array_.store->name(key), [&] { read_index(); });
    }
    key_ = key;
}

std::pair<uint64_t, uint64_t> ChunkFile::extent(int64_t entry) const {
    if (!array_.sharding) {
        return {0, object_->size};
    }
    const auto word = [&](int64_t n) {
        const auto value = load<uint64_t>(&index_[8 * n]);
        return array_.sharding->index_big_endian ? __builtin_bswap64(value) : value;
    };
    return {word(2 * entry), word(2 * entry + 1)};
}

bool ChunkFile::has(int64_t entry) const {
    return exists() && extent(entry) != std::pair(absent, absent);
}

std::string ChunkFile::name(int64_t entry) const {
    return array_.store->name(key_) + (array_.sharding ? fmt::format(", chunk {}", entry) : "");
}

StoredObject ChunkFile::stored(int64_t entry) const {
    const auto [offset, size] = extent(entry);
    const auto file_size = static_cast<uint64_t>(object_->size);
    if (offset > file_size || size > file_size - offset ||
        size > static_cast<uint64_t>(stored_bound(array_.chunk_bytes()))) {
        damaged("{}: it lies outside the file, or is larger than its shape allows", name(entry));
    }
    return {static_cast<int64_t>(size),
            [this, start = static_cast<int64_t>(offset)](int64_t at, Bytes out) {
                object_->read_at(start + at, out);
            }};
}

Bytes ChunkFile::chunk(int64_t entry) {
    if (!has(entry)) {
        return {};
    }
    const StoredObject encoded = stored(entry);
    try {
        const Bytes bytes = stored_.reserve(stored_bound(array_.chunk_bytes())).first(encoded.size);
        encoded.read_at(0, bytes);
        return decoder_.decode_exactly(array_.filters, bytes, array_.chunk_bytes());
    } catch (const Damage& damage) {
        damaged("{}: {}", name(entry), damage.what());
    }
}

} // namespace dicer::zarr
