#pragma once

#include "core/dataset/inventory.h"

#include <map>

namespace dicer {

struct ByteRange {
    int64_t offset = 0;
    int64_t size = 0;

    int64_t end() const { return offset + size; }
};

// All the bytes of a file, from which ranges are taken away.
class ByteLedger {
public:
    // `file` must outlive it.
    explicit ByteLedger(const File& file) : file_(file), size_(file.size()) {}

    // What lies outside the file is ignored.
    void subtract(ByteRange range);
    bool is_subtracted(ByteRange range) const;

    // What is left, less the zeros at either end of each range.
    std::vector<ByteRange> remainder() const;
    // Lists that as bytes which dicer cannot account for.
    void report(Inventory& inventory) const;

private:
    ByteRange trimmed_gap(ByteRange gap) const;

    const File& file_;
    int64_t size_;
    std::map<int64_t, int64_t> taken_; // the ends by the starts; no two touch
    // By offset and size, so that a long gap which has not changed is not read again.
    mutable std::map<std::pair<int64_t, int64_t>, ByteRange> trimmed_;
};

// From the first byte of the range that is not zero to the last; empty if there is none.
ByteRange without_zeros(const File& file, ByteRange range);
std::string bytes_in(const File& file, ByteRange range);
// "12 bytes at offset 340 of FILE".
std::string range_text(const File& file, ByteRange range);

} // namespace dicer
