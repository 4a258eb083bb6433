#include "core/codec/decoder.h"

#include "core/array/error.h"
#include "core/array/scalars.h"
#include "core/codec/unfilter.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

// Takes fields off the front of a framed chunk.
struct Framing {
    ConstBytes rest;

    ConstBytes take(size_t size) {
        if (size > rest.size()) {
            damaged("it ends inside a block");
        }
        return std::exchange(rest, rest.subspan(size)).first(size);
    }
    size_t big32() { return __builtin_bswap32(load<uint32_t>(take(4).data())); }
    size_t big64() { return __builtin_bswap64(load<uint64_t>(take(8).data())); }
};

size_t unlz4_sized(Framing in, Bytes out) {
    out = room_for(load<uint32_t>(in.take(4).data()), out);
    return unlz4(in.rest, out);
}

size_t unlz4_blocks(Framing in, Bytes out) {
    out = room_for(in.big64(), out);
    const size_t block = in.big32();
    for (size_t at = 0; at < out.size(); at += block) {
        const Bytes part = out.subspan(at, std::min(block, out.size() - at));
        if (const ConstBytes stored = in.take(in.big32()); stored.size() == part.size()) {
            copy_bytes(stored, part);
        } else {
            unlz4(stored, part);
        }
    }
    return out.size();
}

} // namespace

size_t Decoder::unbitshuffle(const Filter& filter, ConstBytes in, Bytes out) {
    const auto width = static_cast<size_t>(filter.width);
    const bool is_compressed = filter.kind != Filter::bitshuffle;
    Framing frame{in};
    out = room_for(is_compressed ? frame.big64() : in.size(), out);
    size_t block = is_compressed ? frame.big32() / width : static_cast<size_t>(filter.block);
    block = block > 0 ? block : std::max<size_t>(128, 8192 / width / 8 * 8);
    size_t at = 0;
    while (const size_t size = std::min(block, (out.size() - at) / width) / 8 * 8 * width) {
        const Bytes scratch = block_.reserve(static_cast<int64_t>(2 * size));
        ConstBytes planes = frame.take(is_compressed ? frame.big32() : size);
        if (is_compressed) {
            const Bytes to = scratch.last(size);
            if ((filter.kind == Filter::bitshuffle_lz4
                     ? unlz4(planes, to)
                     : libraries_.decompress(Filter::zstd, planes, to)) != size) {
                damaged("one of its blocks is too short");
            }
            planes = to;
        }
        unshuffle_bits(planes, width, scratch, out.subspan(at));
        at += size;
    }
    copy_bytes(frame.take(out.size() - at), out.subspan(at));
    return out.size();
}

size_t Decoder::undo(const Filter& filter, ConstBytes in, Bytes out) {
    switch (filter.kind) {
    case Filter::lz4_sized:
        return unlz4_sized({in}, out);
    case Filter::lz4_blocks:
        return unlz4_blocks({in}, out);
    case Filter::shuffle:
        return unshuffle(in, static_cast<size_t>(filter.width), room_for(in.size(), out));
    case Filter::packed_bits:
        return unpack_bits(in, room_for(8 * in.size(), out));
    case Filter::bitshuffle:
    case Filter::bitshuffle_lz4:
    case Filter::bitshuffle_zstd:
        return unbitshuffle(filter, in, out);
    default:
        return libraries_.decompress(filter.kind, in, out);
    }
}

Bytes Decoder::decode(std::span<const Filter> filters, Bytes stored, int64_t most) {
    size_t turn = 0;
    for (size_t i = filters.size(); i-- > 0;) {
        const Filter& filter = filters[i];
        if (filter.is_checksum()) {
            stored = without_checksum(filter, stored);
        } else if (filter.kind == Filter::delta) {
            undo_delta(filter, stored);
        } else {
            const Bytes out = buffers_.at(turn++ % 2).reserve(stored_bound(most));
            stored = out.first(undo(filter, stored, out));
        }
    }
    return stored;
}

} // namespace dicer
