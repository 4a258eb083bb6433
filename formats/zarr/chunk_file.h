#pragma once

#include "core/verify/plain_decoder.h"
#include "formats/zarr/zarr_array.h"

#include <memory>

namespace dicer::zarr {

// One stored file of an array at a time: a shard with its index, or a lone chunk. It knows nothing
// of which elements a file or an entry holds. For one thread.
class ChunkFile {
public:
    // `shard_decoder` undoes the filters that a shard may have around all its chunks.
    explicit ChunkFile(ZarrArray array, std::unique_ptr<AnyDecoder> shard_decoder =
                                            std::make_unique<PlainDecoder>());

    // Does nothing if that file is open already.
    void open(const std::string& key);
    bool exists() const { return object_.has_value(); }
    bool has(int64_t entry) const;
    std::shared_ptr<FarObject> far() const { return object_ ? object_->far : nullptr; }

    // As `verify` decodes it, in the stored axis and byte order; empty if absent. Valid until the
    // next call.
    Bytes chunk(int64_t entry);
    // A chunk that it has, still encoded. Valid until another file is opened.
    StoredObject stored(int64_t entry) const;
    // Its offset and size within the file.
    std::pair<uint64_t, uint64_t> extent(int64_t entry) const;
    // What to call that chunk in a message.
    std::string name(int64_t entry) const;

private:
    void read_index();

    ZarrArray array_;
    std::string key_;
    std::optional<StoredObject> object_;
    Buffer index_buffer_;
    Bytes index_;
    Buffer shard_buffer_;
    std::unique_ptr<AnyDecoder> shard_decoder_;
    Buffer stored_;
    PlainDecoder decoder_;
};

// Whether each shard has filters of its own, around all its chunks.
bool is_packed_whole(const ZarrArray& array);

// Of a shard's index, as it is stored.
int64_t index_bytes(const ZarrArray& array);

// The memory that a `ChunkFile` takes.
int64_t chunk_file_bytes(const ZarrArray& array);

// The least that is decoded at a time.
const Shape& decoded_block(const ZarrArray& array);

} // namespace dicer::zarr
