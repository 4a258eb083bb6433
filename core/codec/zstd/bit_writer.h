#pragma once

#include "core/array/portable.h"

#include <cstdint>

namespace dicer::zstd {

// The position of the highest set bit. `value` is not 0.
DICER_HOST_DEVICE inline uint32_t top_bit(uint32_t value) {
#ifdef __CUDA_ARCH__
    return 31 - __clz(value);
#else
    return 31 - __builtin_clz(value);
#endif
}

// Writes the low `count` bytes of a number, least first, and returns their end.
DICER_HOST_DEVICE inline uint8_t* put_number(uint8_t* out, uint64_t value, uint32_t count) {
    for (uint32_t n = 0; n < count; ++n) {
        out[n] = static_cast<uint8_t>(value >> (8 * n));
    }
    return out + count;
}

// Packs bits from the low end of each byte up. It may overwrite the 8 bytes after its end.
class BitWriter {
public:
    DICER_HOST_DEVICE explicit BitWriter(uint8_t* out) : at_(out) {}

    // `value` has no bits above `count`. At most 56 bits may be added between flushes.
    DICER_HOST_DEVICE void add(uint64_t value, uint64_t count) {
        held_ |= value << held_bits_;
        held_bits_ += count;
    }

    DICER_HOST_DEVICE void add_low_bits(uint32_t value, uint32_t count) {
        add(value & ((1U << count) - 1), count);
    }

    DICER_HOST_DEVICE void flush() {
        store(at_, held_);
        at_ += held_bits_ / 8;
        held_ >>= held_bits_ & ~uint64_t{7};
        held_bits_ %= 8;
    }

    // Pads the last byte with zeros, and returns the end.
    DICER_HOST_DEVICE uint8_t* finish() {
        flush();
        return at_ + (held_bits_ > 0 ? 1 : 0);
    }

    // A stream that is read backwards ends in a set bit, by which its reader finds the start.
    DICER_HOST_DEVICE uint8_t* finish_with_mark() {
        flush();
        add(1, 1);
        return finish();
    }

private:
    uint8_t* at_;
    uint64_t held_ = 0;
    uint64_t held_bits_ = 0;
};

} // namespace dicer::zstd
