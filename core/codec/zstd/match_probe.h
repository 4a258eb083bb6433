// Estimates what a search for matches, which this encoder skips, would save on a block.
//
// Strings are marked at a fixed pitch. Windows as long as that pitch are then probed for marked
// strings, so a window finds a long repeat at any distance, and stands for all the bytes around it.
#pragma once

#include "core/codec/zstd/sampling.h"

#include <algorithm>

namespace dicer::zstd {

// A block once its runs and its literals' code are known.
struct PartedBlock {
    Block block;
    Runs runs;
    const uint8_t* literals;
    uint32_t literal_count;
    uint32_t literal_bits;  // about what they all take
    const uint8_t* lengths; // the bits that each symbol takes
};

inline constexpr uint32_t run_bits = 10; // about what a run takes

struct ProbeEffort {
    uint32_t marks;
    uint32_t probes;
    uint32_t windows;
    uint32_t slot_bits;
};

// Noise shows hardly a match at a glance. Only a block that shows more gets a close look.
inline constexpr ProbeEffort glance{.marks = 2048, .probes = 1280, .windows = 64, .slot_bits = 12};
inline constexpr ProbeEffort close_look{
    .marks = 4096, .probes = 4096, .windows = 256, .slot_bits = 13};

DICER_HOST_DEVICE inline bool needs_close_look(const PartedBlock& parted,
                                               uint32_t saved_at_a_glance) {
    return 100 * uint64_t{saved_at_a_glance} > parted.literal_bits / 8;
}

// Each slot holds the lowest number of the marks whose strings belong there, or `no_mark`.
using Mark = uint16_t;
inline constexpr Mark no_mark = UINT16_MAX;

class MatchProbe {
public:
    DICER_HOST_DEVICE MatchProbe(const PartedBlock& parted, const ProbeEffort& effort)
        : lengths_(parted.lengths), slot_shift_(64 - effort.slot_bits) {
        const Block& block = parted.block;
        if (parted.literal_count < block.bytes / 4) { // windows would meet little but runs
            text_ = {parted.literals, 0, parted.literal_count};
        } else {
            history_ = block.start < most_history ? block.start : most_history;
            text_ = {block.data - history_, block.start - history_, history_ + block.bytes};
            distance_ = parted.runs.distance;
        }
        places_ =
            text_.bytes > history_ + longest_match ? text_.bytes - history_ - longest_match : 0;
        // It is odd, so that marks fall on every byte of the elements.
        pitch_ = (history_ + places_) / effort.marks | 1U;
        windows_ = std::min({effort.windows, effort.probes / pitch_, places_ / pitch_});
        // A string is about as long as it takes to pay for a match.
        const uint32_t bits = parted.literal_bits;
        head_mask_ = bits >= 4 * parted.literal_count ? UINT64_MAX >> 16U : UINT64_MAX;
        tail_mask_ = 2 * bits < 5 * parted.literal_count ? UINT64_MAX : 0;
        // Among cheap literals and many runs, libzstd's offsets cost what chance matches gain.
        if (distance_ > 0 && bits < 3 * parted.literal_count) {
            match_bits_ = 56;
        }
    }

    DICER_HOST_DEVICE uint32_t mark_count() const { return (history_ + places_) / pitch_; }
    DICER_HOST_DEVICE uint32_t slot_of_mark(uint32_t mark) const { return slot(mark * pitch_); }
    DICER_HOST_DEVICE uint32_t window_count() const { return windows_; }

    // What the best match in a window saves on each byte, in sixteenths of a bit.
    template <class Slot>
    DICER_HOST_DEVICE uint32_t saving_in(uint32_t window, const Slot* marks) const {
        const uint32_t pitches = places_ / pitch_;
        const uint32_t start =
            history_ + (window * pitches / windows_ + jitter(window, pitches / windows_)) * pitch_;
        uint32_t best = 0;
        for (uint32_t at = start; at < start + pitch_; ++at) {
            // Most slots are empty or hold another string, and one branch tells both.
            const uint32_t marked = marks[slot(at)] * pitch_;
            const uint32_t earlier = marked < at ? marked : at;
            const uint64_t differences = (head(earlier) ^ head(at)) | (tail(earlier) ^ tail(at));
            if ((differences | (earlier == at ? 1U : 0U)) == 0 && !is_in_run(at)) {
                const Match match = match_at(at, earlier);
                // A short match is found from fewer places than it covers, and so counts for more.
                const uint32_t saving = match.bits > match_bits_
                                            ? 16 * (match.bits - match_bits_) / (match.length - 3)
                                            : 0;
                best = saving > best ? saving : best;
                at += match.length / 2; // the next places would find the same one
            }
        }
        return best;
    }

    // The bytes that matches would save on the block, from the sum of the windows' savings.
    DICER_HOST_DEVICE uint32_t saved_bytes(uint64_t sum) const {
        return sum == 0 ? 0 : static_cast<uint32_t>(sum * places_ / (windows_ * 16 * 8));
    }

private:
    static constexpr uint32_t most_history = 2 * block_bytes;
    static constexpr uint32_t longest_match = 32;

    struct Match {
        uint32_t length = 0;
        uint32_t bits = 0; // that its bytes take without it
    };

    DICER_HOST_DEVICE uint64_t head(uint32_t at) const {
        return load<uint64_t>(text_.data + at) & head_mask_;
    }
    DICER_HOST_DEVICE uint64_t tail(uint32_t at) const {
        return load<uint64_t>(text_.data + at + 8) & tail_mask_;
    }
    DICER_HOST_DEVICE uint32_t slot(uint32_t at) const {
        return static_cast<uint32_t>((head(at) + 9 * tail(at)) * 0x9E3779B97F4A7C15U >>
                                     slot_shift_);
    }

    DICER_HOST_DEVICE bool is_in_run(uint32_t at) const {
        const uint32_t word = at / word_bytes;
        return distance_ > 0 && word >= text_.first_comparable(distance_) && word < text_.words() &&
               text_.repeats(word, distance_);
    }

    DICER_HOST_DEVICE Match match_at(uint32_t at, uint32_t earlier) const {
        const uint8_t* data = text_.data;
        Match match;
        bool was_in_run = false;
        for (const uint32_t end = at + longest_match; at < end && data[at] == data[earlier];
             ++at, ++earlier) {
            const bool in_run = is_in_run(at);
            match.bits += in_run ? (was_in_run ? 0 : run_bits) : lengths_[data[at]];
            ++match.length;
            was_in_run = in_run;
        }
        return match;
    }

    Block text_;
    uint32_t history_ = 0;  // the text's first bytes, which are of earlier blocks, and only marked
    uint32_t distance_ = 0; // of the runs in the text
    const uint8_t* lengths_;
    uint32_t match_bits_ = 24; // about what a match takes
    uint32_t slot_shift_;
    uint32_t places_; // after the history, where a string can start
    uint32_t pitch_;
    uint32_t windows_;
    uint64_t head_mask_;
    uint64_t tail_mask_;
};

} // namespace dicer::zstd
