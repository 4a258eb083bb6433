#include "core/verify/plain_decoder.h"

#include "core/array/error.h"
#include "core/verify/plain_unfilter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace dicer {
namespace {

ConstBytes field_at(ConstBytes chunk, size_t at, size_t size) {
    if (at > chunk.size() || size > chunk.size() - at) {
        damaged("it ends inside a block");
    }
    return chunk.subspan(at, size);
}

size_t number_in(ConstBytes field, std::endian order = std::endian::big) {
    size_t number = 0;
    for (size_t n = 0; n < field.size(); ++n) {
        const size_t place = order == std::endian::big ? field.size() - 1 - n : n;
        number += std::to_integer<size_t>(field[n]) << 8 * place;
    }
    return number;
}

// HDF5's LZ4 and bitshuffle filters frame a chunk alike: its size in 8 bytes, the size of its
// blocks in 4, and each block after its stored size in 4.
constexpr size_t frame_header_bytes = 12;
size_t framed_chunk_bytes(ConstBytes chunk) { return number_in(field_at(chunk, 0, 8)); }
size_t framed_block_bytes(ConstBytes chunk) { return number_in(field_at(chunk, 8, 4)); }
ConstBytes framed_block_at(ConstBytes chunk, size_t at) {
    return field_at(chunk, at + 4, number_in(field_at(chunk, at, 4)));
}

Bytes undo_lz4_blocks(ConstBytes in, Bytes room) {
    const Bytes out = room_for(framed_chunk_bytes(in), room);
    const size_t block_bytes = framed_block_bytes(in);
    size_t at = frame_header_bytes;
    for (Bytes rest = out; !rest.empty();) {
        const Bytes block = rest.first(std::min(block_bytes, rest.size()));
        const ConstBytes stored = framed_block_at(in, at);
        if (stored.size() != block.size()) {
            unlz4(stored, block);
        } else { // it would not shrink
            copy_bytes(stored, block);
        }
        at += 4 + stored.size();
        rest = rest.subspan(block.size());
    }
    return out;
}

} // namespace

Bytes PlainDecoder::undo_bitshuffle(const Filter& filter, ConstBytes in, Bytes room) {
    const auto width = static_cast<size_t>(filter.width);
    const bool is_framed = filter.kind != Filter::bitshuffle;
    const Bytes out = room_for(is_framed ? framed_chunk_bytes(in) : in.size(), room);
    size_t per_block = is_framed ? framed_block_bytes(in) / width : filter.block;
    if (per_block == 0) { // about 8 KiB, in eights, and at least 128 elements
        per_block = 8 * std::max<size_t>(1024 / width, 16);
    }
    size_t at = is_framed ? frame_header_bytes : 0;
    Bytes rest = out;
    while (per_block >= 8 && rest.size() >= 8 * width) {
        const size_t count = std::min(per_block, rest.size() / width);
        const size_t size = (count - count % 8) * width;
        const Bytes spare = block_.reserve(2 * static_cast<int64_t>(size));
        const ConstBytes stored = is_framed ? framed_block_at(in, at) : field_at(in, at, size);
        const Bytes rows = spare.first(size);
        if (filter.kind == Filter::bitshuffle_lz4) {
            unlz4(stored, rows);
        } else if (is_framed && libraries_.decompress(Filter::zstd, stored, rows) != size) {
            damaged("one of its blocks is too short");
        }
        plain_unshuffle_bits(is_framed ? rows : stored, width, spare.last(size), rest.first(size));
        at += stored.size() + (is_framed ? 4 : 0);
        rest = rest.subspan(size);
    }
    copy_bytes(field_at(in, at, rest.size()), rest);
    return out;
}

Bytes PlainDecoder::undo_into(const Filter& filter, ConstBytes in, Bytes room) {
    switch (filter.kind) {
    case Filter::shuffle:
        room = room_for(in.size(), room);
        plain_unshuffle(in, static_cast<size_t>(filter.width), room);
        return room;
    case Filter::packed_bits:
        room = room_for(8 * in.size(), room);
        plain_unpack_bits(in, room);
        return room;
    case Filter::lz4_sized:
        room = room_for(number_in(field_at(in, 0, 4), std::endian::little), room);
        unlz4(in.subspan(4), room);
        return room;
    case Filter::lz4_blocks:
        return undo_lz4_blocks(in, room);
    case Filter::bitshuffle:
    case Filter::bitshuffle_lz4:
    case Filter::bitshuffle_zstd:
        return undo_bitshuffle(filter, in, room);
    default:
        return room.first(libraries_.decompress(filter.kind, in, room));
    }
}

Bytes PlainDecoder::decode(std::span<const Filter> filters, Bytes stored, int64_t most) {
    Buffer* unused = &first_;
    Buffer* used = &second_;
    for (; !filters.empty(); filters = filters.first(filters.size() - 1)) {
        const Filter& outermost = filters.back();
        if (outermost.is_checksum()) {
            stored = without_checksum(outermost, stored);
        } else if (outermost.kind == Filter::delta) {
            plain_undo_delta(outermost, stored);
        } else {
            stored = undo_into(outermost, stored, unused->reserve(stored_bound(most)));
            std::swap(unused, used);
        }
    }
    return stored;
}

} // namespace dicer
