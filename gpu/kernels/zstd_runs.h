// The first half of the zstd kernel: a block's runs, and what a search for matches would save.
#pragma once

#include "core/codec/zstd/handover.h"
#include "gpu/kernels/teamwork.h"

#include <array>

namespace dicer::gpu {

// A frame can start at any byte, but most start at a whole word.
DICER_HOST_DEVICE inline uint32_t load_word(const uint8_t* at) {
    return reinterpret_cast<std::uintptr_t>(at) % zstd::word_bytes == 0 ? load_aligned<uint32_t>(at)
                                                                        : load<uint32_t>(at);
}

// Parts a block into runs and literals, as `part_runs` does. It lives in shared memory.
class RunFinder {
public:
    template <class Block>
    DICER_HOST_DEVICE bool is_one_byte(const Block& block, const zstd::Block& plain) {
        spread(block, 1, [&](uint32_t) { varies_ = 0; });
        step(block, [&](uint32_t thread) {
            const uint32_t expected = plain.data[0] * 0x01010101U;
            const uint32_t rest = plain.words() * zstd::word_bytes + thread;
            bool varies = rest < plain.bytes && plain.data[rest] != plain.data[0];
            for (uint32_t word = thread; word < plain.words() && !varies; word += team_size) {
                varies = load_word(plain.data + word * zstd::word_bytes) != expected;
            }
            if (varies) {
                atomic_or(varies_, 1);
            }
        });
        return varies_ == 0;
    }

    template <class Block>
    DICER_HOST_DEVICE uint32_t choose_distance(const Block& block, const zstd::Block& plain,
                                               const zstd::Distances& distances) {
        constexpr uint32_t choices = std::tuple_size_v<zstd::Distances>;
        spread(block, choices, [&](uint32_t n) { sampled_[n] = 0; });
        spread(block, choices * zstd::distance_samples, [&](uint32_t i) {
            atomic_add(sampled_[i % choices],
                       zstd::sampled_repeats(plain, i / choices, distances[i % choices]));
        });
        return zstd::best_distance(distances, sampled_);
    }

    // Leaves the literals' cost open. `literals` is aligned.
    template <class Block>
    DICER_HOST_DEVICE zstd::PartedBlock part(const Block& block, const zstd::Block& plain,
                                             uint32_t distance, uint16_t* edges,
                                             uint8_t* literals) {
        if (distance == 0) {
            return {plain, {edges, 0, 0}, plain.data, plain.bytes, 0, nullptr};
        }
        const uint32_t words = plain.words();
        // The word after the last never repeats, so it ends a run that is open.
        const uint32_t groups = words / warp_size + 1;
        const uint32_t first = plain.first_comparable(distance);
        spread(block, groups * warp_size, [&](uint32_t word) {
            const uint32_t at = word * zstd::word_bytes;
            put_bit(repeating_.data(), word,
                    word >= first && word < words &&
                        load_word(plain.data + at) == load_word(plain.data + at - distance));
        });
        const uint32_t totals = count_groups(block, groups);
        const uint32_t skipped = totals % edge_unit * zstd::word_bytes;
        spread(block, words + 1, [&](uint32_t word) {
            const uint32_t group = word / warp_size;
            const uint32_t bit = 1U << word % warp_size;
            const uint32_t before = before_[group] + counts_in(group, bit - 1);
            if ((turns(group) & bit) != 0) {
                edges[before / edge_unit] = static_cast<uint16_t>(word);
            }
            if (word == words) {
                for (uint32_t at = words * zstd::word_bytes; at < plain.bytes; ++at) {
                    literals[at - skipped] = plain.data[at];
                }
            } else if ((repeating_[group] & bit) == 0) {
                store_aligned(literals + (word - before % edge_unit) * zstd::word_bytes,
                              load_word(plain.data + word * zstd::word_bytes));
            }
        });
        const zstd::Runs runs{edges, totals / edge_unit / 2, distance};
        return {plain, runs, literals, plain.bytes - skipped, 0, nullptr};
    }

private:
    // One number counts both the words that repeat, and in this unit the edges of runs.
    static constexpr uint32_t edge_unit = 1U << 16U;
    static_assert(zstd::block_words < edge_unit);
    static constexpr uint32_t most_groups = zstd::block_words / warp_size + 1;

    // A bit for each word at which a run starts or has ended.
    DICER_HOST_DEVICE uint32_t turns(uint32_t group) const {
        const uint32_t carried = group > 0 ? repeating_[group - 1] >> (warp_size - 1) : 0;
        return repeating_[group] ^ (repeating_[group] << 1U | carried);
    }

    DICER_HOST_DEVICE uint32_t counts_in(uint32_t group, uint32_t mask) const {
        return count_ones(repeating_[group] & mask) + count_ones(turns(group) & mask) * edge_unit;
    }

    // Fills `before_`, and returns the counts for the whole block.
    template <class Block>
    DICER_HOST_DEVICE uint32_t count_groups(const Block& block, uint32_t groups) {
        const uint32_t each = (groups + team_size - 1) / team_size;
        sums_.gather(block, [&](uint32_t thread) {
            uint32_t sum = 0;
            for (uint32_t n = thread * each; n < (thread + 1) * each && n < groups; ++n) {
                before_[n] = sum;
                sum += counts_in(n, ~0U);
            }
            return sum;
        });
        spread(block, groups, [&](uint32_t n) { before_[n] += sums_.before(n / each); });
        return sums_.before(team_size);
    }

    uint32_t varies_;
    zstd::Distances sampled_;
    std::array<uint32_t, most_groups> repeating_; // a bit for each word
    std::array<uint32_t, most_groups> before_;    // the counts for all earlier groups
    TeamSums sums_;
};

// Runs a `MatchProbe`. It lives in shared memory.
class MatchSurvey {
public:
    template <class Block>
    DICER_HOST_DEVICE uint32_t saved_bytes(const Block& block, const zstd::PartedBlock& parted,
                                           const zstd::ProbeEffort& effort) {
        const zstd::MatchProbe probe(parted, effort);
        spread(block, 1, [&](uint32_t) { sum_ = 0; });
        spread(block, 1U << effort.slot_bits, [&](uint32_t slot) { marks_[slot] = zstd::no_mark; });
        spread(block, probe.mark_count(),
               [&](uint32_t mark) { atomic_min(marks_[probe.slot_of_mark(mark)], mark); });
        spread(block, probe.window_count(),
               [&](uint32_t window) { atomic_add(sum_, probe.saving_in(window, marks_.data())); });
        return probe.saved_bytes(sum_);
    }

private:
    std::array<uint32_t, 1U << zstd::close_look.slot_bits> marks_; // as wide as atomics need
    uint32_t sum_;
};

} // namespace dicer::gpu
