#pragma once

#include "core/system/buffer.h"
#include "core/system/file.h"

#include <vector>

namespace dicer {

// Reads and decodes only the wanted blocks of a Blosc frame, each once. It holds no more than a
// `Decoder` does. For one thread.
class BloscParts {
public:
    // `frame` must stay readable until the next call.
    void open(StoredObject frame, int64_t chunk_bytes);

    // The least that is decoded at a time.
    int64_t block_bytes() const { return block_bytes_; }

    // The whole chunk, of which the bytes from `first` to `end` are sure to be valid.
    ConstBytes decode(int64_t first, int64_t end);

private:
    bool load_blocks(int64_t first, int64_t end);
    void decode_blocks(int64_t first, int64_t end);

    StoredObject frame_;
    int64_t block_bytes_ = 0;
    int64_t typesize_ = 1;
    bool is_raw_ = false;
    std::vector<uint32_t> bounds_; // of the stored blocks, ascending
    std::vector<bool> is_decoded_;
    Buffer stored_buffer_;
    Buffer chunk_buffer_;
    Bytes stored_; // as long as the frame; c-blosc looks only at the parts that were read
    Bytes chunk_;
};

} // namespace dicer
