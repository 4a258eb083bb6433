#include "core/codec/zstd/scans.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/codec/zstd/scans.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::zstd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::CappedTag<uint8_t, 64>;
using WordTag = hn::Repartition<uint32_t, ByteTag>;

constexpr uint32_t group_words = 64;

// Appends the words that do not repeat to `kept`. Returns a bit for each word that does.
HWY_INLINE uint64_t sift_group(const uint8_t* words, uint32_t distance, uint8_t*& kept) {
    const ByteTag bytes;
    const WordTag tag;
    constexpr size_t lanes = hn::MaxLanes(tag);
    uint64_t differing = 0;
#pragma GCC unroll 16
    for (size_t word = 0; word < group_words; word += lanes) {
        const uint8_t* at = words + word * word_bytes;
        const auto own = hn::BitCast(tag, hn::LoadU(bytes, at));
        const auto differs = hn::Ne(own, hn::BitCast(tag, hn::LoadU(bytes, at - distance)));
        hn::StoreU(hn::BitCast(bytes, hn::Compress(own, differs)), bytes, kept);
        std::array<uint8_t, 8> bits{};
        hn::StoreMaskBits(tag, differs, bits.data());
        const uint64_t mask = lanes > 8 ? load<uint16_t>(bits.data()) : bits[0];
        kept += std::popcount(mask) * word_bytes;
        differing |= mask << word;
    }
    return ~differing;
}

Parted part_runs(const Block& block, uint32_t distance, uint16_t* edges, uint8_t* literals) {
    const uint32_t words = block.words();
    uint32_t word = std::min(words, block.first_comparable(distance));
    uint8_t* kept = std::copy_n(block.data, word * word_bytes, literals);
    uint16_t* edge = edges;
    uint64_t in_run = 0;
    for (; word + group_words <= words; word += group_words) {
        const uint64_t repeating = sift_group(block.data + word * word_bytes, distance, kept);
        for (uint64_t turns = repeating ^ (repeating << 1U | in_run); turns != 0;
             turns &= turns - 1) {
            *edge++ = static_cast<uint16_t>(word + std::countr_zero(turns));
        }
        in_run = repeating >> (group_words - 1);
    }
    for (; word < words; ++word) {
        if (block.repeats(word, distance) != (in_run != 0)) {
            *edge++ = static_cast<uint16_t>(word);
            in_run ^= 1U;
        }
        if (in_run == 0) {
            kept = std::copy_n(block.data + word * word_bytes, word_bytes, kept);
        }
    }
    if (in_run != 0) {
        *edge++ = static_cast<uint16_t>(words);
    }
    kept = std::copy(block.data + words * word_bytes, block.data + block.bytes, kept);
    return {static_cast<uint32_t>(edge - edges) / 2, static_cast<uint32_t>(kept - literals)};
}

// A set of bytes that vectors can be looked up in: a byte's low half picks an entry of one of two
// tables, and its high half the table and a bit.
struct ByteSet {
    void add(uint32_t byte) {
        tables[byte / 128 * 16 + byte % 16] |= static_cast<uint8_t>(1U << (byte / 16 % 8));
    }

    alignas(16) std::array<uint8_t, 32> tables{};
};

// Skips whole groups of vectors that hold only members, and returns where it stopped.
HWY_INLINE const uint8_t* skip_members(const ByteSet& set, const uint8_t* at, const uint8_t* end,
                                       ptrdiff_t group_bytes) {
    const ByteTag tag;
    alignas(16) static constexpr std::array<uint8_t, 16> bit_of{1, 2, 4, 8, 16, 32, 64, 128,
                                                                1, 2, 4, 8, 16, 32, 64, 128};
    const auto bits = hn::LoadDup128(tag, bit_of.data());
    const auto lower = hn::LoadDup128(tag, set.tables.data());
    const auto upper = hn::LoadDup128(tag, set.tables.data() + 16);
    for (; end - at >= group_bytes; at += group_bytes) {
        auto strangers = hn::Zero(tag);
#pragma GCC unroll 4
        for (ptrdiff_t n = 0; n < group_bytes; n += hn::MaxLanes(tag)) {
            const auto bytes = hn::LoadU(tag, at + n);
            const auto index = hn::And(bytes, hn::Set(tag, 0x8F));
            const auto entry =
                hn::Or(hn::TableLookupBytesOr0(lower, index),
                       hn::TableLookupBytesOr0(upper, hn::Xor(index, hn::Set(tag, 0x80))));
            const auto bit = hn::TableLookupBytes(bits, hn::ShiftRight<4>(bytes));
            strangers = hn::Or(strangers, hn::AndNot(entry, bit));
        }
        if (!hn::AllTrue(tag, hn::Eq(strangers, hn::Zero(tag)))) {
            break;
        }
    }
    return at;
}

void count_missed_symbols(std::span<const uint8_t> literals, SymbolCounts& counts) {
    constexpr ptrdiff_t group_bytes = 128;
    ByteSet counted;
    uint32_t missing = 256;
    for (uint32_t symbol = 0; symbol < 256; ++symbol) {
        if (counts[symbol] > 0) {
            counted.add(symbol);
            --missing;
        }
    }
    const uint8_t* end = literals.data() + literals.size();
    for (const uint8_t* at = literals.data(); missing > 0 && at < end;) {
        at = skip_members(counted, at, end, group_bytes);
        for (const uint8_t* stop = at + std::min(group_bytes, end - at); at < stop; ++at) {
            if (counts[*at] == 0) {
                counts[*at] = 1;
                counted.add(*at);
                --missing;
            }
        }
    }
}

// A stream is read from its end, so its literals are coded last to first.

#if HWY_TARGET == HWY_AVX3_DL

// With AVX-512 VBMI, a table of 256 bytes fits in four registers. Highway 1.0 cannot say that.
class CodeTable {
public:
    explicit CodeTable(const HuffmanCode& code) : code_(code) {
        for (uint32_t symbol = 0; symbol < 256; ++symbol) {
            low_[symbol] = static_cast<uint8_t>(code.codes[symbol]);
            high_[symbol] =
                static_cast<uint8_t>(code.codes[symbol] >> 8U | code.lengths[symbol] << 4U);
        }
    }

    uint8_t* write_stream(const uint8_t* first, const uint8_t* end, uint8_t* out) const {
        Packing packing{.out = out};
        for (; end - first >= 64; end -= 64) {
            const ByteTag bytes;
            const ByteVector symbols{_mm512_permutexvar_epi8(
                hn::LoadU(bytes, coding_order.data()).raw, hn::LoadU(bytes, end - 64).raw)};
            const ByteVector low = look_up(low_, symbols);
            const ByteVector high = look_up(high_, symbols);
            packing.add(join_fours(hn::InterleaveLower(bytes, low, high)));
            packing.add(join_fours(hn::InterleaveUpper(bytes, low, high)));
        }
        BitWriter bits(packing.out);
        bits.add(hn::ExtractLane(packing.spilled, 7), hn::GetLane(packing.held_bits));
        while (end > first) {
            --end;
            bits.add(code_.codes[*end], code_.lengths[*end]);
            bits.flush();
        }
        return bits.finish_with_mark();
    }

private:
    using ByteVector = hn::Vec<ByteTag>;
    using LongTag = hn::Repartition<uint64_t, ByteTag>;
    using LongVector = hn::Vec<LongTag>;
    using Table = std::array<uint8_t, 256>;

    struct Joined {
        LongVector values;
        LongVector lengths;
    };

    // Packs eight values of 4 to 44 bits at a time.
    struct Packing {
        uint8_t* out;
        LongVector held_bits = hn::Zero(LongTag()); // in every lane, those of the unfinished byte
        LongVector spilled = hn::Zero(LongTag());   // in the last lane, that byte

        // Each lane gets what lay `count` lanes lower, and the first ones the last of `earlier`.
        template <int count>
        static HWY_INLINE LongVector moved_up(LongVector lanes, LongVector earlier) {
            return LongVector{_mm512_alignr_epi64(lanes.raw, earlier.raw, 8 - count)};
        }

        HWY_INLINE void add(const Joined& joined) {
            const LongTag longs;
            const ByteTag bytes;
            const auto zero = hn::Zero(longs);
            const auto seven = hn::Set(longs, 7);
            auto ends = joined.lengths + moved_up<1>(joined.lengths, zero);
            ends += moved_up<2>(ends, zero);
            ends += moved_up<4>(ends, zero) + held_bits;
            const auto within_byte = hn::And(ends - joined.lengths, seven);
            const auto whole_bits = hn::AndNot(seven, within_byte + joined.lengths);
            // What is left over from a value's whole bytes goes into the next one's first. A value
            // may fill no byte, but two in a row do, so twice is enough.
            const auto placed = joined.values << within_byte;
            const auto left_over =
                hn::Or(placed, moved_up<1>(placed >> whole_bits, spilled)) >> whole_bits;
            const auto words = hn::Or(placed, moved_up<1>(left_over, spilled));
            spilled = left_over;
            held_bits = hn::And(LongVector{_mm512_permutexvar_epi64(seven.raw, ends.raw)}, seven);

            const auto first_of_lane = hn::And(hn::Iota(bytes, 0), hn::Set(bytes, 8));
            const auto bit_of_byte = hn::BitCast(bytes, hn::Set(longs, 0x3830282018100800));
            const auto is_whole = hn::Lt(
                bit_of_byte, hn::TableLookupBytes(hn::BitCast(bytes, whole_bits), first_of_lane));
            hn::StoreU(ByteVector{_mm512_maskz_compress_epi8(is_whole.raw, words.raw)}, bytes, out);
            out += hn::CountTrue(bytes, is_whole);
        }
    };

    static HWY_INLINE ByteVector look_up(const Table& table, ByteVector symbols) {
        const auto half = [&](size_t start) {
            return ByteVector{
                _mm512_permutex2var_epi8(hn::Load(ByteTag(), &table[start]).raw, symbols.raw,
                                         hn::Load(ByteTag(), &table[start + 64]).raw)};
        };
        return hn::IfThenElse(hn::TestBit(symbols, hn::Set(ByteTag(), 0x80)), half(128), half(0));
    }

    // Each 16 bits of `entries` are a length above a code. Joins them in fours.
    static HWY_INLINE Joined join_fours(ByteVector entries) {
        const WordTag words;
        const LongTag longs;
        const auto both = hn::BitCast(words, entries);
        const auto code_bits = hn::Set(words, 0xFFF);
        const auto first_length = hn::And(hn::ShiftRight<12>(both), hn::Set(words, 0xF));
        const auto pairs = hn::BitCast(
            longs, hn::Or(hn::And(both, code_bits), hn::And(hn::ShiftRight<16>(both), code_bits)
                                                        << first_length));
        const auto pair_lengths = hn::BitCast(longs, first_length + hn::ShiftRight<28>(both));
        const auto low_half = hn::Set(longs, 0xFFFFFFFF);
        const auto first_pair_length = hn::And(pair_lengths, low_half);
        return {hn::Or(hn::And(pairs, low_half), hn::ShiftRight<32>(pairs) << first_pair_length),
                first_pair_length + hn::ShiftRight<32>(pair_lengths)};
    }

    // Reverses 64 bytes so that interleaving their halves gives the first 32 and the last 32.
    static constexpr std::array<uint8_t, 64> coding_order = [] {
        std::array<uint8_t, 64> order{};
        for (size_t n = 0; n < order.size(); ++n) {
            order[n] = static_cast<uint8_t>(63 - (n % 16 / 8 * 32 + n / 16 * 8 + n % 8));
        }
        return order;
    }();

    const HuffmanCode& code_;
    alignas(64) Table low_;  // of each code
    alignas(64) Table high_; // its other bits, and its length above them
};

#else

class CodeTable {
public:
    explicit CodeTable(const HuffmanCode& code) {
        for (uint32_t symbol = 0; symbol < 256; ++symbol) {
            const uint32_t length = code.lengths[symbol];
            entries_[symbol] =
                length == 0 ? 0 : uint64_t{code.codes[symbol]} << (64 - length) | length;
        }
    }

    // Codes enter at the top of `held`, so one shift and one `or` take each. Their lengths enter at
    // the bottom with them, and stay below the bits that count.
    uint8_t* write_stream(const uint8_t* first, const uint8_t* end, uint8_t* out) const {
        uint64_t held = 0;
        uint64_t held_bits = 0; // in its low byte
        const auto add = [&](uint64_t entry) {
            held = held >> (entry % 64) | entry;
            held_bits += entry;
        };
        const auto flush = [&] {
            store(out, held >> (-held_bits % 64));
            out += held_bits % 256 / 8;
            held_bits %= 8;
        };
        for (; end - first >= 8; end -= 8) {
#pragma GCC unroll 8
            for (int n = 1; n <= 8; ++n) {
                add(entries_[end[-n]]);
                if (n % 4 == 0) {
                    flush();
                }
            }
        }
        while (end > first) {
            add(entries_[*--end]);
            flush();
        }
        constexpr uint64_t end_mark = uint64_t{1} << 63U | 1U;
        add(end_mark);
        flush();
        return out + (held_bits > 0 ? 1 : 0);
    }

private:
    std::array<uint64_t, 256> entries_; // a code at the top, and its length at the bottom
};

#endif

uint8_t* write_streams(std::span<const uint8_t> literals, const HuffmanCode& code, uint8_t* out) {
    const CodeTable table(code);
    const auto count = static_cast<uint32_t>(literals.size());
    uint8_t* end = out + jump_table_bytes;
    for (uint32_t stream = 0; stream < stream_count; ++stream) {
        uint8_t* start = end;
        end = table.write_stream(literals.data() + stream_start(stream, count),
                                 literals.data() + stream_start(stream + 1, count), start);
        if (stream + 1 < stream_count) {
            put_number(out + 2 * stream, end - start, 2);
        }
    }
    return end;
}

// It is inlined here for the instruction set's shifts, which take a third of the steps.
[[gnu::flatten]] uint8_t* write_sequences(Runs runs, uint8_t* out) {
    SequenceWriter writer;
    return writer.write(runs, out);
}

} // namespace dicer::zstd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dicer::zstd {

HWY_EXPORT(part_runs);
HWY_EXPORT(count_missed_symbols);
HWY_EXPORT(write_streams);
HWY_EXPORT(write_sequences);

uint8_t* write_sequences(const Runs& runs, uint8_t* out) {
    return HWY_DYNAMIC_DISPATCH(write_sequences)(runs, out);
}

Parted part_runs(const Block& block, uint32_t distance, uint16_t* edges, uint8_t* literals) {
    return HWY_DYNAMIC_DISPATCH(part_runs)(block, distance, edges, literals);
}

void count_missed_symbols(std::span<const uint8_t> literals, SymbolCounts& counts) {
    HWY_DYNAMIC_DISPATCH(count_missed_symbols)(literals, counts);
}

uint8_t* write_streams(std::span<const uint8_t> literals, const HuffmanCode& code, uint8_t* out) {
    return HWY_DYNAMIC_DISPATCH(write_streams)(literals, code, out);
}

} // namespace dicer::zstd
#endif
