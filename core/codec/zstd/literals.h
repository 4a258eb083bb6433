#pragma once

#include "core/codec/zstd/scans.h"

namespace dicer::zstd {

// Writes the literals of one block after another. For one thread.
class LiteralWriter {
public:
    // Chooses how to store these, and returns about how many bits they will take.
    uint32_t prepare(std::span<const uint8_t> literals);

    Storing storing() const { return code_.storing; }
    // What each symbol costs, in bits.
    const std::array<uint8_t, 256>& lengths() const { return code_.huffman.lengths; }

    // Writes the literals that were prepared, with their header. Returns the end.
    uint8_t* write(uint8_t* out) const;

private:
    void choose_code();

    std::span<const uint8_t> literals_;
    LiteralCode code_;
};

} // namespace dicer::zstd
