#pragma once

#include "formats/n5/unpacker.h"

#include <optional>
#include <string>

namespace dicer::n5 {

// One block's file at a time. It knows nothing of where its elements belong. For one thread.
class BlockFile {
public:
    explicit BlockFile(N5Array array) : array_(std::move(array)) {}

    // Reads the header, unless that file is open already. Returns whether it exists.
    bool open(const std::string& key);
    // In C order. At an edge it may be whole, or cut to the array as that was when it was written.
    const Shape& shape() const { return shape_; }
    int64_t header_bytes() const { return header_bytes_; }
    // Big-endian, and valid until the next call.
    Bytes elements();

private:
    void read_header();

    N5Array array_;
    std::string key_;
    std::optional<StoredObject> object_;
    Shape shape_;
    int64_t header_bytes_ = 0;
    Buffer stored_;
    Buffer plain_;
    Unpacker unpacker_;
};

// The memory that it takes.
int64_t block_file_bytes(const N5Array& array);

} // namespace dicer::n5
