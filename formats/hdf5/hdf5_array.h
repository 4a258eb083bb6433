#pragma once

#include "core/codec/decode.h"
#include "formats/description.h"
#include "formats/hdf5/hdf5_type.h"

namespace dicer {

// One open dataset, and how its elements are stored.
struct Hdf5Array {
    std::string name; // for messages
    H5Id dataset;
    Hdf5Type type;
    Description description;
    Path file;
    // Set if the elements lie in `file` as one packed run.
    std::optional<int64_t> offset;
    // Set if the chunks can be read raw, and decoded outside the library's lock.
    std::optional<std::vector<Filter>> filters;
    // What is read at a time: the chunk, or else a stretch of rows.
    Shape block;

    int64_t block_bytes() const { return element_count(block) * description.info.type.bytes; }
};

// Needs the library's lock.
Hdf5Array open_hdf5_array(const H5Id& file, const std::string& path);

// The library's caches and buffers.
int64_t hdf5_library_bytes(const Hdf5Array& array);

// Reads whole blocks through the library's plain calls and the stock decoders. For one thread.
class Hdf5Blocks {
public:
    explicit Hdf5Blocks(std::shared_ptr<const Hdf5Array> array) : array_(std::move(array)) {}

    // The block with this corner, in C order and the stored byte order, until the next call.
    Bytes read(const Shape& corner);
    // Whether that was a chunk as it is stored, with its own padding.
    bool was_stored() const { return was_stored_; }

private:
    Bytes read_raw(const std::vector<hsize_t>& corner);
    Bytes read_by_library(const std::vector<hsize_t>& corner);

    std::shared_ptr<const Hdf5Array> array_;
    bool was_stored_ = false;
    Buffer buffer_;
    Decoder decoder_;
};

} // namespace dicer
