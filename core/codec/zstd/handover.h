// The rule that hands a frame to libzstd, where that would make it clearly smaller. It is asked
// after each block, about all the blocks so far but those that are one byte repeated.
#pragma once

#include "core/codec/zstd/match_probe.h"

namespace dicer::zstd {

// Shorter frames go to libzstd unseen: their tables cost much, and it finds shorter matches in
// them.
inline constexpr uint32_t least_own_frame_bytes = 16 * 1024;

// Estimates for some blocks, in bytes.
struct Tally {
    uint64_t written = 0;
    uint64_t avoidable = 0; // by libzstd

    DICER_HOST_DEVICE void add(const Tally& other) {
        written += other.written;
        avoidable += other.avoidable;
    }

    DICER_HOST_DEVICE bool suits_libzstd() const { return 20 * avoidable > written; }
};

DICER_HOST_DEVICE inline Tally tally_of(const PartedBlock& parted, uint32_t saved_by_matches) {
    // Runs end on whole words, and so leave about two literals each that libzstd's matches take in.
    // Up to five bits, libzstd spends as much again on its offsets.
    const uint64_t pair_bits =
        parted.literal_count == 0
            ? 0
            : 2 * uint64_t{parted.literal_bits} * parted.runs.count / parted.literal_count;
    const uint64_t offset_bits = 5 * uint64_t{parted.runs.count};
    return {.written = (parted.literal_bits + run_bits * parted.runs.count) / 8,
            .avoidable =
                saved_by_matches + (pair_bits > offset_bits ? pair_bits - offset_bits : 0) / 8};
}

} // namespace dicer::zstd
