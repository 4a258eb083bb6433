#include "core/codec/decode.h"

#include "core/array/error.h"
#include "core/array/scalars.h"
#include "core/codec/checksum.h"
#include "core/codec/unfilter.h"

#include <blosc.h>
#include <bzlib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <climits>

extern "C" {
#include <lzf.h>
}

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

Bytes room_for(size_t size, Bytes out) {
    if (size > out.size()) {
        damaged("it is longer than its shape allows");
    }
    return out.first(size);
}

Bytes without_checksum(const Filter& filter, Bytes in) {
    if (in.size() < 4) {
        damaged("it is too short to hold its checksum");
    }
    const Bytes body = in.first(in.size() - 4);
    const bool is_crc = filter.kind == Filter::crc32c;
    if (load<uint32_t>(body.data() + body.size()) !=
        (is_crc ? crc32c_of(body) : fletcher32_of(body))) {
        damaged("its {} checksum does not match", is_crc ? "crc32c" : "Fletcher-32");
    }
    return body;
}

size_t unbzip2(ConstBytes in, Bytes out) {
    auto size = static_cast<unsigned>(out.size());
    // It only reads its input, though its signature does not say so.
    if (BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(out.data()), &size,
                                   const_cast<char*>(reinterpret_cast<const char*>(in.data())),
                                   static_cast<unsigned>(in.size()), 0, 0) != BZ_OK) {
        damaged("its bzip2 data is corrupt");
    }
    return size;
}

size_t unlzf(ConstBytes in, Bytes out) {
    const size_t size = in.empty() ? 0
                                   : lzf_decompress(in.data(), static_cast<unsigned>(in.size()),
                                                    out.data(), static_cast<unsigned>(out.size()));
    if (size == 0) {
        damaged("its LZF data is corrupt");
    }
    return size;
}

// Fills `out` exactly.
size_t unlz4(ConstBytes in, Bytes out) {
    if (in.size() > INT_MAX || out.size() > INT_MAX ||
        LZ4_decompress_safe(reinterpret_cast<const char*>(in.data()),
                            reinterpret_cast<char*>(out.data()), static_cast<int>(in.size()),
                            static_cast<int>(out.size())) != std::ssize(out)) {
        damaged("its LZ4 data is corrupt");
    }
    return out.size();
}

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
            std::ranges::copy(stored, part.begin());
        } else {
            unlz4(stored, part);
        }
    }
    return out.size();
}

} // namespace

int64_t stored_bound(int64_t bytes) { return bytes + bytes / 8 + 4 * KiB; }

int64_t decoder_bytes(int64_t chunk_bytes) {
    // c-blosc's three temporary blocks, which dicer's own frames keep to 4 MiB, and zstd's context.
    return 3 * stored_bound(chunk_bytes) + 3 * std::min(chunk_bytes, 4 * MiB) + 256 * KiB;
}

std::vector<Filter> filters_of(const Codec& codec, int64_t element_bytes) {
    std::vector<Filter> filters;
    if (codec.packs_bits) {
        filters.emplace_back(Filter::packed_bits);
    } else if (codec.delta_row > 0) {
        filters.emplace_back(Filter::delta, element_bytes, codec.delta_row).distance =
            codec.delta_distance;
    } else if (codec.shuffles_whole_chunk()) {
        filters.emplace_back(Filter::shuffle, element_bytes);
    }
    if (codec.compression != Compression::none) {
        filters.emplace_back(codec.is_blosc()                         ? Filter::blosc
                             : codec.compression == Compression::zstd ? Filter::zstd
                             : codec.compression == Compression::zlib ? Filter::zlib
                                                                      : Filter::gzip);
    }
    if (codec.checksum != Checksum::none) {
        filters.emplace_back(codec.checksum == Checksum::crc32c ? Filter::crc32c
                                                                : Filter::fletcher32);
    }
    return filters;
}

size_t unblosc(ConstBytes in, Bytes out) {
    size_t size = 0;
    if (blosc_cbuffer_validate(in.data(), in.size(), &size) != 0 || size > out.size() ||
        blosc_decompress_ctx(in.data(), out.data(), size, 1) != static_cast<int>(size)) {
        damaged("its Blosc data is corrupt");
    }
    return size;
}

size_t Decoder::inflate(const Filter& filter, ConstBytes in, Bytes out) {
    if (!deflate_) {
        deflate_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    }
    auto* context = static_cast<libdeflate_decompressor*>(deflate_.get());
    const auto call =
        filter.kind == Filter::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
    size_t size = 0;
    if (context == nullptr ||
        call(context, in.data(), in.size(), out.data(), out.size(), &size) != LIBDEFLATE_SUCCESS) {
        damaged("its deflate data is corrupt");
    }
    return size;
}

size_t Decoder::unzstd(ConstBytes in, Bytes out) {
    if (!zstd_) {
        zstd_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
    }
    const size_t size = ZSTD_decompressDCtx(static_cast<ZSTD_DCtx*>(zstd_.get()), out.data(),
                                            out.size(), in.data(), in.size());
    if (ZSTD_isError(size) != 0) {
        damaged("its zstd data is corrupt ({})", ZSTD_getErrorName(size));
    }
    return size;
}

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
            if ((filter.kind == Filter::bitshuffle_lz4 ? unlz4(planes, to) : unzstd(planes, to)) !=
                size) {
                damaged("one of its blocks is too short");
            }
            planes = to;
        }
        unshuffle_bits(planes, width, scratch, out.subspan(at));
        at += size;
    }
    std::ranges::copy(frame.take(out.size() - at), out.subspan(at).begin());
    return out.size();
}

size_t Decoder::undo(const Filter& filter, ConstBytes in, Bytes out) {
    switch (filter.kind) {
    case Filter::gzip:
    case Filter::zlib:
        return inflate(filter, in, out);
    case Filter::zstd:
        return unzstd(in, out);
    case Filter::blosc:
        return unblosc(in, out);
    case Filter::bzip2:
        return unbzip2(in, out);
    case Filter::lzf:
        return unlzf(in, out);
    case Filter::lz4_sized:
        return unlz4_sized({in}, out);
    case Filter::lz4_blocks:
        return unlz4_blocks({in}, out);
    case Filter::shuffle:
        return unshuffle(in, static_cast<size_t>(filter.width), room_for(in.size(), out));
    case Filter::packed_bits:
        return unpack_bits(in, room_for(8 * in.size(), out));
    default:
        return unbitshuffle(filter, in, out);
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

Bytes Decoder::decode_exactly(std::span<const Filter> filters, Bytes stored, int64_t size) {
    const Bytes decoded = decode(filters, stored, size);
    if (std::ssize(decoded) != size) {
        damaged("it holds {} bytes where its shape needs {}", decoded.size(), size);
    }
    return decoded;
}

} // namespace dicer
