// The encoder's passes over every byte of a block, in vector code.
#pragma once

#include "core/codec/zstd/literal_code.h"

#include <span>

namespace dicer::zstd {

// Buffers need this much after what is written to them.
inline constexpr uint32_t vector_slack = 64;

// For literals that all have the longest code, with their header and its description.
inline constexpr uint32_t coded_literals_room =
    block_bytes / 8 * longest_code + 2 * code_description_room;

struct Parted {
    uint32_t run_count;
    uint32_t literal_count;
};

// Parts a block into the edges of its runs, and all other bytes.
Parted part_runs(const Block& block, uint32_t distance, uint16_t* edges, uint8_t* literals);

// Gives a count of 1 to each of the literals that has none.
void count_missed_symbols(std::span<const uint8_t> literals, SymbolCounts& counts);

// Writes the jump table and the four streams, and returns their end.
uint8_t* write_streams(std::span<const uint8_t> literals, const HuffmanCode& code, uint8_t* out);

// Returns the end.
uint8_t* write_sequences(const Runs& runs, uint8_t* out);

} // namespace dicer::zstd
