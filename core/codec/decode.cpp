#include "core/codec/decode.h"

#include "core/array/error.h"
#include "core/array/scalars.h"
#include "core/codec/checksum.h"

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

size_t unlz4(ConstBytes in, Bytes out) {
    if (in.size() > INT_MAX || out.size() > INT_MAX ||
        LZ4_decompress_safe(reinterpret_cast<const char*>(in.data()),
                            reinterpret_cast<char*>(out.data()), static_cast<int>(in.size()),
                            static_cast<int>(out.size())) != std::ssize(out)) {
        damaged("its LZ4 data is corrupt");
    }
    return out.size();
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

Bytes room_for(size_t size, Bytes out) {
    if (size > out.size()) {
        damaged("it is longer than its shape allows");
    }
    return out.first(size);
}

size_t Decompressor::inflate(Filter::Kind kind, ConstBytes in, Bytes out) {
    if (!deflate_) {
        deflate_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    }
    auto* context = static_cast<libdeflate_decompressor*>(deflate_.get());
    const auto call =
        kind == Filter::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
    size_t size = 0;
    if (context == nullptr ||
        call(context, in.data(), in.size(), out.data(), out.size(), &size) != LIBDEFLATE_SUCCESS) {
        damaged("its deflate data is corrupt");
    }
    return size;
}

size_t Decompressor::unzstd(ConstBytes in, Bytes out) {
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

size_t Decompressor::decompress(Filter::Kind kind, ConstBytes in, Bytes out) {
    switch (kind) {
    case Filter::gzip:
    case Filter::zlib:
        return inflate(kind, in, out);
    case Filter::zstd:
        return unzstd(in, out);
    case Filter::blosc:
        return unblosc(in, out);
    case Filter::bzip2:
        return unbzip2(in, out);
    case Filter::lzf:
        return unlzf(in, out);
    default:
        fail("internal error: filter {} is no library's", static_cast<int>(kind));
    }
}

Bytes AnyDecoder::decode_exactly(std::span<const Filter> filters, Bytes stored, int64_t size) {
    const Bytes decoded = decode(filters, stored, size);
    if (std::ssize(decoded) != size) {
        damaged("it holds {} bytes where its shape needs {}", decoded.size(), size);
    }
    return decoded;
}

} // namespace dicer
