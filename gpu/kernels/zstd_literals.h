// The second half of the zstd kernel: a block's literals, as `LiteralWriter` stores them.
#pragma once

#include "core/codec/zstd/literal_code.h"
#include "gpu/kernels/teamwork.h"

#include <array>

namespace dicer::gpu {

// Some literals, in memory that can be read to the multiples of 16 bytes around them.
struct Literals {
    const uint8_t* data;
    uint32_t count;

    // Calls `visit` for those from `first` up to `end`, last to first.
    template <class Visit>
    DICER_HOST_DEVICE void backwards(uint32_t first, uint32_t end, const Visit& visit) const {
        constexpr uint32_t unit = sizeof(Wide);
        const auto lead = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(data) % unit);
        first += lead;
        for (end += lead; end > first; end = (end - 1) / unit * unit) {
            const uint32_t start = (end - 1) / unit * unit;
            const auto held = load_aligned<Wide>(data - lead + start);
            for (uint32_t back = 1; back <= unit; ++back) {
                const uint32_t n = unit - back;
                if (start + n >= first && start + n < end) {
                    visit(static_cast<uint8_t>((n < 8 ? held.low : held.high) >> (n % 8 * 8)));
                }
            }
        }
    }
};

// Writes one thread's bits into zeroed words, of which it shares the first and the last.
class SharedBitWriter {
public:
    DICER_HOST_DEVICE SharedBitWriter(uint32_t* words, uint32_t first_bit)
        : first_(words + first_bit / 32), at_(first_), held_bits_(first_bit % 32) {}

    DICER_HOST_DEVICE void add(uint64_t value, uint32_t count) {
        held_ |= value << held_bits_;
        held_bits_ += count;
        if (held_bits_ < 32) {
            return;
        }
        if (at_ == first_) {
            atomic_or(*at_, static_cast<uint32_t>(held_));
        } else {
            *at_ = static_cast<uint32_t>(held_);
        }
        ++at_;
        held_ >>= 32U;
        held_bits_ -= 32;
    }

    DICER_HOST_DEVICE void finish() {
        if (held_ != 0) {
            atomic_or(*at_, static_cast<uint32_t>(held_));
        }
    }

private:
    uint32_t* first_;
    uint32_t* at_;
    uint64_t held_ = 0;
    uint32_t held_bits_;
};

// Its calls come in the order in which they stand here. It lives in shared memory.
class LiteralCoder {
public:
    template <class Block>
    DICER_HOST_DEVICE void count_symbols(const Block& block, const Literals& literals) {
        spread(block, 1, [&](uint32_t) { total_ = squares_ = used_ = 0; });
        if (literals.count < zstd::least_coded_literals) {
            return;
        }
        const zstd::CountedLines lines(literals.count);
        spread(block, symbols, [&](uint32_t symbol) { counts_[symbol] = 0; });
        spread(block, lines.count * zstd::line_bytes, [&](uint32_t i) {
            const uint32_t at = lines.start(i / zstd::line_bytes) + i % zstd::line_bytes;
            atomic_add(counts_[literals.data[at]], 1);
        });
        spread(block, symbols, [&](uint32_t symbol) {
            atomic_add(total_, counts_[symbol]);
            atomic_add(squares_, counts_[symbol] * counts_[symbol]);
            occurs_[symbol] = counts_[symbol] > 0 ? 1 : 0;
        });
        if (!zstd::is_noise(total_, squares_)) {
            count_missed_symbols(block, literals);
            sort_keys(block);
        }
    }

    // For one thread.
    DICER_HOST_DEVICE void choose_code(const Literals& literals) {
        if (used_ == 0) {
            code_.choose_plain(zstd::Storing::raw, literals.count);
        } else {
            code_.choose(counts_, keys_.data(), used_, literals.count);
        }
    }

    DICER_HOST_DEVICE const zstd::LiteralCode& code() const { return code_; }

    // Returns the bytes that they take, with their header.
    template <class Block>
    DICER_HOST_DEVICE uint32_t measure(const Block& block, const Literals& literals) {
        if (code_.storing != zstd::Storing::compressed) {
            return zstd::plain_literals_header_bytes + plain_bytes(literals);
        }
        bits_.gather(block, [&](uint32_t thread) {
            uint32_t bits = ends_stream(thread) ? 1 : 0;
            visit_share(literals, thread,
                        [&](uint8_t symbol) { bits += code_.huffman.lengths[symbol]; });
            return bits;
        });
        return stream_offset(zstd::stream_count);
    }

    // `out` is aligned, and the rest of the last word is overwritten.
    template <class Block>
    DICER_HOST_DEVICE void write(const Block& block, const Literals& literals, uint8_t* out) const {
        if (code_.storing == zstd::Storing::compressed) {
            write_streams(block, literals, reinterpret_cast<uint32_t*>(out));
            return write_tables(block, literals, out);
        }
        spread(block, 1, [&](uint32_t) {
            zstd::put_plain_literals_header(out, code_.storing, literals.count);
        });
        spread(block, plain_bytes(literals),
               [&](uint32_t i) { out[zstd::plain_literals_header_bytes + i] = literals.data[i]; });
    }

private:
    static constexpr uint32_t symbols = 256;
    static constexpr uint32_t stream_threads = team_size / zstd::stream_count;

    template <class Block>
    DICER_HOST_DEVICE void count_missed_symbols(const Block& block, const Literals& literals) {
        constexpr uint32_t unit = sizeof(Wide);
        // Threads that meet at a flag all store the same value.
        spread(block, (literals.count + unit - 1) / unit, [&](uint32_t i) {
            const uint32_t end = (i + 1) * unit;
            literals.backwards(i * unit, end < literals.count ? end : literals.count,
                               [&](uint8_t symbol) { occurs_[symbol] = 1; });
        });
        spread(block, symbols, [&](uint32_t symbol) {
            counts_[symbol] = counts_[symbol] > 0 ? counts_[symbol] : occurs_[symbol];
        });
    }

    // A key's place is the number of keys below it.
    template <class Block> DICER_HOST_DEVICE void sort_keys(const Block& block) {
        spread(block, symbols, [&](uint32_t symbol) {
            if (counts_[symbol] == 0) {
                return;
            }
            const uint32_t key = zstd::symbol_key(symbol, counts_[symbol]);
            uint32_t place = 0;
            for (uint32_t other = 0; other < symbols; ++other) {
                const uint32_t count = counts_[other];
                place += count > 0 && zstd::symbol_key(other, count) < key ? 1 : 0;
            }
            keys_[place] = key;
            atomic_add(used_, 1);
        });
    }

    DICER_HOST_DEVICE uint32_t plain_bytes(const Literals& literals) const {
        return code_.storing == zstd::Storing::raw ? literals.count : 1;
    }

    // Such a thread adds the stream's end mark.
    DICER_HOST_DEVICE static bool ends_stream(uint32_t thread) {
        return (thread + 1) % stream_threads == 0;
    }

    // A stream is coded last to first, so its first thread has its last literals.
    template <class Visit>
    DICER_HOST_DEVICE static void visit_share(const Literals& literals, uint32_t thread,
                                              const Visit& visit) {
        const uint32_t stream = thread / stream_threads;
        const uint32_t start = zstd::stream_start(stream, literals.count);
        const uint32_t length = zstd::stream_start(stream + 1, literals.count) - start;
        const uint32_t share = stream_threads - 1 - thread % stream_threads;
        literals.backwards(start + length * share / stream_threads,
                           start + length * (share + 1) / stream_threads, visit);
    }

    DICER_HOST_DEVICE uint32_t stream_bytes(uint32_t stream) const {
        const uint32_t first = stream * stream_threads;
        return (bits_.before(first + stream_threads) - bits_.before(first) + 7) / 8;
    }

    // Where a stream begins; for `stream_count`, where the last one ends.
    DICER_HOST_DEVICE uint32_t stream_offset(uint32_t stream) const {
        uint32_t offset =
            zstd::coded_literals_header_bytes + code_.description_bytes + zstd::jump_table_bytes;
        for (uint32_t earlier = 0; earlier < stream; ++earlier) {
            offset += stream_bytes(earlier);
        }
        return offset;
    }

    template <class Block>
    DICER_HOST_DEVICE void write_streams(const Block& block, const Literals& literals,
                                         uint32_t* words) const {
        spread(block, (stream_offset(zstd::stream_count) + 3) / 4,
               [&](uint32_t i) { words[i] = 0; });
        step(block, [&](uint32_t thread) {
            const uint32_t stream = thread / stream_threads;
            SharedBitWriter bits(words, 8 * stream_offset(stream) + bits_.before(thread) -
                                            bits_.before(stream * stream_threads));
            visit_share(literals, thread, [&](uint8_t symbol) {
                bits.add(code_.huffman.codes[symbol], code_.huffman.lengths[symbol]);
            });
            if (ends_stream(thread)) {
                bits.add(1, 1);
            }
            bits.finish();
        });
    }

    template <class Block>
    DICER_HOST_DEVICE void write_tables(const Block& block, const Literals& literals,
                                        uint8_t* out) const {
        uint8_t* description = out + zstd::coded_literals_header_bytes;
        spread(block, code_.description_bytes,
               [&](uint32_t i) { description[i] = code_.description[i]; });
        spread(block, 1, [&](uint32_t) {
            zstd::put_coded_literals_header(out, literals.count,
                                            stream_offset(zstd::stream_count) -
                                                zstd::coded_literals_header_bytes);
            uint8_t* jump = description + code_.description_bytes;
            for (uint32_t stream = 0; stream + 1 < zstd::stream_count; ++stream) {
                jump = zstd::put_number(jump, stream_bytes(stream), 2);
            }
        });
    }

    zstd::SymbolCounts counts_;
    std::array<uint8_t, symbols> occurs_;
    std::array<uint32_t, symbols> keys_;
    uint32_t total_;
    uint32_t squares_;
    uint32_t used_; // 0 if no code could pay
    zstd::LiteralCode code_;
    TeamSums bits_;
};

} // namespace dicer::gpu
