// What the encoder decides from samples. All of it is integer arithmetic on the data alone, in
// steps that can run in any order, so that every processor and the GPU write the same bytes.
#pragma once

#include "core/codec/zstd/distances.h"
#include "core/codec/zstd/sequences.h"

#include <cstddef>

namespace dicer::zstd {

// One of the pieces of `block_bytes` that a frame is cut into.
struct Block {
    const uint8_t* data;
    uint32_t start; // within its frame, whose earlier bytes can be read
    uint32_t bytes;

    DICER_HOST_DEVICE uint32_t words() const { return bytes / word_bytes; }

    // The first word that has one this far before it.
    DICER_HOST_DEVICE uint32_t first_comparable(uint32_t distance) const {
        return distance > start ? (distance - start + word_bytes - 1) / word_bytes : 0;
    }

    DICER_HOST_DEVICE bool repeats(uint32_t word, uint32_t distance) const {
        const uint8_t* at = data + word * word_bytes;
        return load<uint32_t>(at) == load<uint32_t>(at - distance);
    }
};

// Sample n lies somewhere in the nth stretch of `room` places. At a fixed pitch, the samples could
// all fall into one column of the array.
DICER_HOST_DEVICE inline uint32_t jitter(uint32_t n, uint32_t room) {
    return static_cast<uint32_t>(uint64_t{(n + 1) * 0x9E3779B1U} * room >> 32U);
}

// The distance is the one at which most sampled words repeat.

inline constexpr uint32_t distance_samples = 64;
inline constexpr uint32_t words_per_sample = 8;

DICER_HOST_DEVICE inline uint32_t sampled_repeats(const Block& block, uint32_t sample,
                                                  uint32_t distance) {
    const uint32_t stretch = block.words() / distance_samples;
    const uint32_t first = sample * stretch + jitter(sample, stretch);
    if (distance == 0 || first < block.first_comparable(distance) ||
        first + words_per_sample > block.words()) {
        return 0;
    }
    const Block line{block.data + size_t{first} * word_bytes};
    uint32_t count = 0;
    for (uint32_t word = 0; word < words_per_sample; ++word) {
        count += line.repeats(word, distance) ? 1 : 0;
    }
    return count;
}

// `repeats` has the sum over all samples for each distance. 0 if runs are not worth looking for.
DICER_HOST_DEVICE inline uint32_t best_distance(const Distances& distances,
                                                const Distances& repeats) {
    uint32_t best = 0;
    uint32_t most = 1; // one can be chance
    for (uint32_t n = 0; n < distances.size(); ++n) {
        if (repeats[n] > most) {
            best = distances[n];
            most = repeats[n];
        }
    }
    return best;
}

// Literals are counted in one line of every few. A symbol that occurs only elsewhere counts as 1.

inline constexpr uint32_t line_bytes = 32;
inline constexpr uint32_t most_line_step = 12;
inline constexpr uint32_t most_counted_literals = block_bytes / most_line_step;

struct CountedLines {
    DICER_HOST_DEVICE explicit CountedLines(uint32_t literal_count)
        : step(literal_count < most_line_step * 2048 ? 1 + literal_count / 2048 : most_line_step),
          count(literal_count / line_bytes / step) {}

    DICER_HOST_DEVICE uint32_t start(uint32_t line) const {
        return (line * step + jitter(line, step)) * line_bytes;
    }

    uint32_t step;
    uint32_t count;
};

// Fewer literals than this do not pay for a code's description.
inline constexpr uint32_t least_coded_literals = 64;

// Whether the counts are so even that no code could save a fiftieth, given their sum and the sum of
// their squares: two literals are then alike hardly more often than once in 256.
DICER_HOST_DEVICE inline bool is_noise(uint64_t total, uint64_t squares) {
    return (squares - total) * 230 < total * total;
}

// Whether a code saves enough to pay for its decoding, given the counts' sum and their cost in it.
DICER_HOST_DEVICE inline bool is_worth_coding(uint64_t total, uint64_t bits) {
    return bits * 8 < total * 63;
}

} // namespace dicer::zstd
