// The rule that hands a frame to libzstd, where that would make it clearly smaller. It is asked
// after each block, about all the blocks so far but those that are one byte repeated.
#pragma once

#include "core/codec/zstd/match_probe.h"

namespace dicer::zstd {

// Shorter frames go to libzstd unseen, since it looks for shorter matches in them.
inline constexpr uint32_t least_own_frame_bytes = 16 * 1024;

// Estimates for some blocks, in bytes.
struct Tally {
    uint64_t plain = 0;
    uint64_t written = 0;
    uint64_t avoidable = 0; // by libzstd

    DICER_HOST_DEVICE void add(const Tally& other) {
        plain += other.plain;
        written += other.written;
        avoidable += other.avoidable;
    }

    // Short frames are mostly of small arrays, where libzstd's time is not felt. A long one's first
    // block looks worse than the rest, since its first slice has none before it.
    DICER_HOST_DEVICE bool suits_libzstd(uint32_t frame_bytes) const {
        if (frame_bytes < 2 * block_bytes) {
            return 22 * avoidable > written;
        }
        return (plain <= block_bytes ? 7 : 14) * avoidable > written;
    }
};

DICER_HOST_DEVICE inline Tally tally_of(const PartedBlock& parted, uint32_t saved_by_matches) {
    // Runs end on whole words, and so leave a literal or two each that libzstd's matches take in.
    // It spends some of that again on their offsets.
    const uint64_t edge_bits =
        parted.literal_count == 0
            ? 0
            : uint64_t{parted.literal_bits} * parted.runs.count / parted.literal_count;
    const uint64_t offset_bits = 3 * uint64_t{parted.runs.count};
    return {.plain = parted.block.bytes,
            .written = (parted.literal_bits + run_bits * parted.runs.count) / 8,
            .avoidable =
                saved_by_matches + (edge_bits > offset_bits ? edge_bits - offset_bits : 0) / 8};
}

// With no shuffle, one code serves all of an element's bytes, and those that never vary cost a bit
// or two each. Where the others are cheap too, libzstd's short matches save about a fifth, and the
// probe's strings are too long to show it.
DICER_HOST_DEVICE inline bool has_cheap_unshuffled_literals(const PartedBlock& parted,
                                                            uint32_t element_bytes) {
    const uint32_t most_half_bits = element_bytes == 2 ? 7 : 10;
    return element_bytes > 1 && 2 * parted.literal_bits < most_half_bits * parted.literal_count;
}

// `element_bytes` is the first of the `Distances`, and so 1 after a shuffle. `saved_by_matches`
// runs a `MatchProbe` of the block with the effort that it is given.
template <class Probe>
DICER_HOST_DEVICE Tally probed_tally(const PartedBlock& parted, uint32_t element_bytes,
                                     const Probe& saved_by_matches) {
    if (has_cheap_unshuffled_literals(parted, element_bytes)) {
        return tally_of(parted, parted.literal_bits / 8 / 5);
    }
    constexpr ProbeEffort first = glance; // a GPU can refer only to copies
    constexpr ProbeEffort second = close_look;
    const bool has_matches = needs_close_look(parted, saved_by_matches(first));
    return tally_of(parted, has_matches ? saved_by_matches(second) : 0);
}

} // namespace dicer::zstd
