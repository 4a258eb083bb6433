#pragma once

#include "core/codec/zstd/scans.h"

namespace dicer::zstd {

// Writes the literals of one block after another. For one thread.
class LiteralWriter {
public:
    // Chooses how to store these, and returns about how many bits they will take.
    uint32_t prepare(std::span<const uint8_t> literals);

    Storing storing() const { return storing_; }
    // What each symbol costs, in bits.
    const std::array<uint8_t, 256>& lengths() const { return code_.lengths; }

    // Writes the literals that were prepared, with their header. Returns the end.
    uint8_t* write(uint8_t* out) const;

private:
    uint32_t choose_code();

    std::span<const uint8_t> literals_;
    Storing storing_ = Storing::raw;
    HuffmanCode code_;
    std::array<uint8_t, code_description_room> description_;
    size_t description_bytes_ = 0;
};

} // namespace dicer::zstd
