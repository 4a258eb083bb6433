#include "core/codec/blosc_frame.h"

#include "core/array/portable.h"
#include "core/codec/unfilter.h"
#include "core/kernels/shuffle.h"

#include <algorithm>

namespace dicer {
namespace {

void put32(Bytes out, size_t at, size_t value) {
    store(&out[at], static_cast<std::uint32_t>(value));
}

void write_header(const BloscFrame& frame, unsigned flags, size_t size, Bytes out) {
    const BloscHeader header{.flags = flags,
                             .typesize = frame.typesize,
                             .chunk_bytes = frame.size,
                             .block_bytes = frame.block_bytes,
                             .frame_bytes = size};
    header.write(out);
}

size_t block_count(const BloscFrame& frame) {
    return (frame.size + frame.block_bytes - 1) / frame.block_bytes;
}

} // namespace

void BloscHeader::write(Bytes out) const {
    out[0] = std::byte{2}; // the frame's format
    out[1] = std::byte{1}; // the compressor's
    out[2] = static_cast<std::byte>(flags);
    out[3] = static_cast<std::byte>(typesize);
    put32(out, chunk_bytes_at, chunk_bytes);
    put32(out, block_bytes_at, block_bytes);
    put32(out, frame_bytes_at, frame_bytes);
}

BloscFrame::BloscFrame(const Codec& codec, int64_t element_bytes, size_t chunk_bytes,
                       size_t most_block_bytes)
    : size(chunk_bytes), typesize(static_cast<size_t>(blosc_typesize(element_bytes))),
      block_bytes(std::min(size, most_block_bytes - most_block_bytes % (8 * typesize))),
      flags(codec.compression == Compression::blosc_zstd ? BloscHeader::zstd_format
                                                         : BloscHeader::lz4_format) {
    // Readers ignore the flag, and take one split, outside these bounds and in a short last block.
    const bool is_split =
        codec.shuffle != Shuffle::none && typesize <= 16 && block_bytes / typesize >= 128;
    flags |= (is_split ? 0 : BloscHeader::not_split) |
             (codec.shuffle == Shuffle::byte ? BloscHeader::byte_shuffled : 0) |
             (codec.shuffle == Shuffle::bit ? BloscHeader::bit_shuffled : 0);
    for (size_t at = 0; at < size; at += splits.back().bytes) {
        const bool in_whole_block = at < size - size % block_bytes;
        splits.push_back({at, !in_whole_block ? size - at
                              : is_split      ? block_bytes / typesize
                                              : block_bytes});
    }
}

size_t BloscFrame::overhead() const {
    return BloscHeader::bytes + 4 * (block_count(*this) + splits.size());
}

size_t BloscFrame::write(const std::function<size_t(size_t split, Bytes room)>& put,
                         Bytes out) const {
    out = out.first(BloscHeader::bytes + size);
    size_t end = BloscHeader::bytes + 4 * block_count(*this);
    for (size_t n = 0; n < splits.size(); ++n) {
        const size_t written = end + 4 < out.size() ? put(n, out.subspan(end + 4)) : 0;
        if (written == 0) {
            return 0;
        }
        if (splits[n].offset % block_bytes == 0) {
            put32(out, BloscHeader::bytes + 4 * (splits[n].offset / block_bytes), end);
        }
        put32(out, end, written);
        end += 4 + written;
    }
    write_header(*this, flags, end, out);
    return end;
}

size_t BloscFrame::write_raw(ConstBytes chunk, Bytes out) const {
    write_header(*this, flags | BloscHeader::stored_raw, BloscHeader::bytes + size, out);
    copy_bytes(chunk, out.subspan(BloscHeader::bytes));
    return BloscHeader::bytes + size;
}

BloscWriter::BloscWriter(const Codec& codec, int64_t element_bytes)
    : codec_(codec), element_bytes_(element_bytes), compress_(make_compressor(codec)) {}

ConstBytes BloscWriter::shuffled(ConstBytes block, size_t typesize) {
    const size_t count = block.size() / typesize;
    const bool by_bit = codec_.shuffle == Shuffle::bit;
    // Blosc does not bit-shuffle a block unless its elements come in eights.
    if (codec_.shuffle == Shuffle::none || (by_bit && count % 8 != 0)) {
        return block;
    }
    if (typesize > 1) {
        const Bytes planes = byte_planes_.reserve(std::ssize(block));
        shuffle_bytes(block, typesize, planes);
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

size_t put_blosc_split(const Compress& compress, ConstBytes plain, const zstd::Distances& distances,
                       Bytes room) {
    const size_t packed =
        compress(plain, distances, room.first(std::min(room.size(), plain.size() - 1)));
    if (packed > 0 || room.size() < plain.size()) {
        return packed;
    }
    copy_bytes(plain, room);
    return plain.size();
}

size_t BloscWriter::write(ConstBytes in, const zstd::Distances& distances, Bytes out) {
    const BloscFrame frame(codec_, element_bytes_, in.size(), max_blosc_block);
    ConstBytes block;
    const auto put = [&](size_t n, Bytes room) -> size_t {
        const auto [offset, bytes] = frame.splits[n];
        if (offset % frame.block_bytes == 0) {
            block = shuffled(in.subspan(offset, std::min(frame.block_bytes, in.size() - offset)),
                             frame.typesize);
        }
        return put_blosc_split(compress_, block.subspan(offset % frame.block_bytes, bytes),
                               distances, room);
    };
    const size_t size = codec_.level == 0 ? 0 : frame.write(put, out);
    return size > 0 ? size : frame.write_raw(in, out);
}

size_t BloscWriter::write_planes(ConstBytes planes, const zstd::Distances& distances, Bytes out) {
    const BloscFrame frame(codec_, element_bytes_, planes.size(), max_blosc_block);
    const auto put = [&](size_t n, Bytes room) {
        return put_blosc_split(compress_,
                               planes.subspan(frame.splits[n].offset, frame.splits[n].bytes),
                               distances, room);
    };
    if (const size_t size = frame.write(put, out); size > 0) {
        return size;
    }
    const Bytes chunk = byte_planes_.reserve(std::ssize(planes));
    unshuffle(planes, frame.typesize, chunk);
    return frame.write_raw(chunk, out);
}

} // namespace dicer
