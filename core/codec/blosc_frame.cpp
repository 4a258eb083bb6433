#include "core/codec/blosc_frame.h"

#include "core/array/portable.h"
#include "core/kernels/shuffle.h"

#include <algorithm>

namespace dicer {
namespace {

constexpr size_t header_bytes = 16;
constexpr unsigned byte_shuffled = 0x01;
constexpr unsigned stored_raw = 0x02;
constexpr unsigned bit_shuffled = 0x04;
constexpr unsigned not_split = 0x10;
constexpr unsigned lz4_format = 1U << 5U;
constexpr unsigned zstd_format = 4U << 5U;

void put32(Bytes out, size_t at, size_t value) {
    store(&out[at], static_cast<std::uint32_t>(value));
}

} // namespace

BloscWriter::BloscWriter(const Codec& codec, int64_t element_bytes)
    : codec_(codec), typesize_(static_cast<size_t>(blosc_typesize(element_bytes))),
      compress_(make_compressor(codec)) {}

ConstBytes BloscWriter::shuffled(ConstBytes block) {
    const size_t count = block.size() / typesize_;
    const bool by_bit = codec_.shuffle == Shuffle::bit;
    // Blosc does not bit-shuffle a block unless its elements come in eights.
    if (codec_.shuffle == Shuffle::none || (by_bit && count % 8 != 0)) {
        return block;
    }
    if (typesize_ > 1) {
        const Bytes planes = byte_planes_.reserve(std::ssize(block));
        shuffle_bytes(block, typesize_, planes);
        block = planes;
    }
    if (!by_bit) {
        return block;
    }
    const Bytes planes = bit_planes_.reserve(std::ssize(block));
    for (size_t at = 0; at < block.size(); at += count) {
        shuffle_bits(block.subspan(at, count), planes.subspan(at, count));
    }
    return planes;
}

// Returns the frame's size, or 0 if it does not fit.
size_t BloscWriter::write_blocks(ConstBytes in, size_t block_bytes, bool split, Bytes out) {
    const size_t blocks = (in.size() + block_bytes - 1) / block_bytes;
    size_t end = header_bytes + 4 * blocks;
    for (size_t b = 0; b < blocks && end < out.size(); ++b) {
        put32(out, header_bytes + 4 * b, end);
        const size_t size = std::min(block_bytes, in.size() - b * block_bytes);
        const ConstBytes block = shuffled(in.subspan(b * block_bytes, size));
        // A short last block is never split.
        const size_t split_bytes = split && size == block_bytes ? size / typesize_ : size;
        for (size_t at = 0; at < size; at += split_bytes) {
            if (end + 4 >= out.size()) {
                return 0;
            }
            const ConstBytes plain = block.subspan(at, split_bytes);
            const Bytes room = out.subspan(end + 4);
            // A split of exactly its plain size is read as raw, so compressing must do better.
            size_t packed = compress_(plain, room.first(std::min(room.size(), split_bytes - 1)));
            if (packed == 0) {
                if (room.size() < split_bytes) {
                    return 0;
                }
                std::ranges::copy(plain, room.begin());
                packed = split_bytes;
            }
            put32(out, end, packed);
            end += 4 + packed;
        }
    }
    return end < out.size() ? end : 0;
}

size_t BloscWriter::write(ConstBytes in, Bytes out) {
    const size_t group = 8 * typesize_;
    const size_t block_bytes = std::min(in.size(), max_blosc_block / group * group);
    // Readers ignore the flag, and take one split, outside these bounds.
    const bool split =
        codec_.shuffle != Shuffle::none && typesize_ <= 16 && block_bytes / typesize_ >= 128;
    unsigned flags = codec_.compression == Compression::blosc_zstd ? zstd_format : lz4_format;
    flags |= (split ? 0 : not_split) | (codec_.shuffle == Shuffle::byte ? byte_shuffled : 0) |
             (codec_.shuffle == Shuffle::bit ? bit_shuffled : 0);

    out = out.first(header_bytes + in.size());
    size_t size = codec_.level == 0 ? 0 : write_blocks(in, block_bytes, split, out);
    if (size == 0) {
        flags |= stored_raw;
        std::ranges::copy(in, out.subspan(header_bytes).begin());
        size = out.size();
    }
    out[0] = std::byte{2}; // the frame's format
    out[1] = std::byte{1}; // the compressor's
    out[2] = static_cast<std::byte>(flags);
    out[3] = static_cast<std::byte>(typesize_);
    put32(out, 4, in.size());
    put32(out, 8, block_bytes);
    put32(out, 12, size);
    return size;
}

} // namespace dicer
