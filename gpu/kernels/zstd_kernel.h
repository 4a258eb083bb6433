// dicer's zstd encoder, with a thread block for each block of a frame. It makes the bytes that
// `FrameEncoder` does: the passes over the data are its own, and every decision is shared code.
#pragma once

#include "gpu/kernels/zstd_literals.h"
#include "gpu/kernels/zstd_runs.h"

namespace dicer::gpu {

// Where the parts of a block's scratch memory begin. Its compressed form comes first.
struct ZstdScratch {
    DICER_HOST_DEVICE explicit ZstdScratch(uint32_t block_bytes)
        : literals(padded(block_bytes)), edges(literals + padded(block_bytes)),
          sequences(edges + padded((block_bytes / zstd::word_bytes + 1) * sizeof(uint16_t))),
          bytes(sequences +
                padded(uint64_t{zstd::sequences_room} * block_bytes / zstd::block_bytes +
                       tables_room)) {}

    uint32_t literals;
    uint32_t edges;
    uint32_t sequences;
    uint32_t bytes; // of it all

private:
    static constexpr uint32_t tables_room = 512; // which does not shrink with the block

    DICER_HOST_DEVICE static uint32_t padded(uint64_t size) {
        return static_cast<uint32_t>((size + sizeof(Wide) - 1) / sizeof(Wide) * sizeof(Wide));
    }
};

struct ZstdTask {
    zstd::Block plain; // in memory that can be read to the multiples of 16 bytes around it
    uint8_t* scratch;  // aligned to 16 bytes
};

struct ZstdResult {
    zstd::Storing storing;
    uint32_t bytes; // after the block's header: of its scratch if compressed, and else of its data
    zstd::Tally tally;
};

struct ZstdKernel {
    const ZstdTask* tasks = nullptr;
    ZstdResult* results = nullptr;
    int64_t count = 0;
    zstd::Distances distances{};

    struct alignas(Wide) Shared {
        union {
            RunFinder runs;
            MatchSurvey matches;
        };
        LiteralCoder literals;
        zstd::SequenceWriter sequences;
        uint32_t sequence_bytes;
    };

    static int shared_bytes() { return sizeof(Shared); }
    LaunchGrid grid() const { return {blocks_for(count, 1, most_blocks_x)}; }

    template <class Block> DICER_HOST_DEVICE void run(const Block& block) const {
        for (int64_t n = block.x; n < count; n += block.grid.blocks_x) {
            const ZstdTask task = tasks[n];
            const ZstdResult result = encode(block, task, *reinterpret_cast<Shared*>(block.shared));
            spread(block, 1, [&](uint32_t) { results[n] = result; });
        }
    }

    template <class Block>
    DICER_HOST_DEVICE ZstdResult encode(const Block& block, const ZstdTask& task,
                                        Shared& shared) const {
        const zstd::Block& plain = task.plain;
        if (shared.runs.is_one_byte(block, plain)) {
            return {zstd::Storing::one_byte, 1, {}};
        }
        const ZstdScratch places(plain.bytes);
        zstd::PartedBlock parted =
            shared.runs.part(block, plain, shared.runs.choose_distance(block, plain, distances),
                             reinterpret_cast<uint16_t*>(task.scratch + places.edges),
                             task.scratch + places.literals);
        const Literals literals{parted.literals, parted.literal_count};
        uint8_t* sequences = task.scratch + places.sequences;
        shared.literals.count_symbols(block, literals);
        step(block, [&](uint32_t thread) { // the two serial parts, side by side in two warps
            if (thread == 0) {
                shared.literals.choose_code(literals);
            } else if (thread == warp_size) {
                shared.sequence_bytes = static_cast<uint32_t>(
                    shared.sequences.write(parted.runs, sequences) - sequences);
            }
        });
        parted.literal_bits = shared.literals.code().bits;
        parted.lengths = shared.literals.code().huffman.lengths.data();
        const zstd::Tally tally =
            zstd::probed_tally(parted, distances[0], [&](const zstd::ProbeEffort& effort) {
                return shared.matches.saved_bytes(block, parted, effort);
            });
        const uint32_t literal_bytes = shared.literals.measure(block, literals);
        const uint32_t bytes = literal_bytes + shared.sequence_bytes;
        if (bytes >= plain.bytes) {
            return {zstd::Storing::raw, plain.bytes, tally};
        }
        shared.literals.write(block, literals, task.scratch);
        spread(block, shared.sequence_bytes,
               [&](uint32_t i) { task.scratch[literal_bytes + i] = sequences[i]; });
        return {zstd::Storing::compressed, bytes, tally};
    }
};

static_assert(sizeof(ZstdKernel::Shared) <= most_shared_bytes);

} // namespace dicer::gpu
