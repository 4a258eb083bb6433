#include "core/codec/decode.h"

#include "core/array/error.h"
#include "core/array/portable.h"
#include "core/codec/codec.h"

#include <blosc.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>

namespace dicer {
namespace {

// HDF5's form: big-endian 16-bit words, and sums that fold their carries back in.
std::uint32_t fletcher32(ConstBytes bytes) {
    std::uint64_t sum = 0;
    std::uint64_t sum_of_sums = 0;
    const auto folded = [](std::uint64_t value) {
        return value == 0 ? 0 : (value - 1) % 0xffff + 1;
    };
    for (size_t i = 0; i < bytes.size(); i += 2) {
        sum += std::to_integer<unsigned>(bytes[i]) << 8U |
               (i + 1 < bytes.size() ? std::to_integer<unsigned>(bytes[i + 1]) : 0U);
        sum_of_sums += sum;
        if (i % 65536 == 0) {
            sum = folded(sum);
            sum_of_sums = folded(sum_of_sums);
        }
    }
    return static_cast<std::uint32_t>(folded(sum_of_sums) << 16U | folded(sum));
}

Bytes without_checksum(Filter filter, Bytes in) {
    if (in.size() < 4) {
        damaged("it is too short to hold its checksum");
    }
    const Bytes body = in.first(in.size() - 4);
    const auto stored = load<std::uint32_t>(body.data() + body.size());
    if (stored != (filter == Filter::crc32c ? crc32c(body) : fletcher32(body))) {
        damaged("its {} checksum does not match",
                filter == Filter::crc32c ? "crc32c" : "Fletcher-32");
    }
    return body;
}

size_t unblosc(ConstBytes in, Bytes out) {
    size_t size = 0;
    if (blosc_cbuffer_validate(in.data(), in.size(), &size) != 0 || size > out.size() ||
        blosc_decompress_ctx(in.data(), out.data(), size, 1) != static_cast<int>(size)) {
        damaged("its Blosc data is corrupt");
    }
    return size;
}

size_t unshuffle(ConstBytes in, size_t width, Bytes out) {
    if (in.size() > out.size()) {
        damaged("it is longer than its shape allows");
    }
    const size_t count = in.size() / width;
    for (size_t plane = 0; plane < width; ++plane) {
        const std::byte* from = in.data() + plane * count;
        std::byte* to = out.data() + plane;
        for (size_t i = 0; i < count; ++i) {
            to[i * width] = from[i];
        }
    }
    std::ranges::copy(in.subspan(count * width), out.subspan(count * width).begin());
    return in.size();
}

} // namespace

int64_t stored_bound(int64_t bytes) { return bytes + bytes / 8 + 4 * KiB; }

int64_t decoder_bytes(int64_t chunk_bytes) {
    // c-blosc's three temporary blocks, which dicer's own frames keep to 4 MiB, and zstd's context.
    return 3 * stored_bound(chunk_bytes) + 3 * std::min(chunk_bytes, 4 * MiB) + 256 * KiB;
}

size_t Decoder::inflate(Filter filter, ConstBytes in, Bytes out) {
    if (!deflate_) {
        deflate_.reset(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    }
    auto* context = static_cast<libdeflate_decompressor*>(deflate_.get());
    const auto call =
        filter == Filter::gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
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

Bytes Decoder::decode(std::span<const Filter> filters, int64_t element_bytes, Bytes stored,
                      int64_t most) {
    size_t turn = 0;
    for (size_t i = filters.size(); i-- > 0;) {
        const Filter filter = filters[i];
        if (filter == Filter::crc32c || filter == Filter::fletcher32) {
            stored = without_checksum(filter, stored);
            continue;
        }
        const Bytes out = buffers_.at(turn++ % 2).reserve(stored_bound(most));
        stored = out.first(filter == Filter::blosc  ? unblosc(stored, out)
                           : filter == Filter::zstd ? unzstd(stored, out)
                           : filter == Filter::shuffle
                               ? unshuffle(stored, static_cast<size_t>(element_bytes), out)
                               : inflate(filter, stored, out));
    }
    return stored;
}

Bytes Decoder::decode_exactly(std::span<const Filter> filters, int64_t element_bytes, Bytes stored,
                              int64_t size) {
    const Bytes decoded = decode(filters, element_bytes, stored, size);
    if (std::ssize(decoded) != size) {
        damaged("it holds {} bytes where its shape needs {}", decoded.size(), size);
    }
    return decoded;
}

} // namespace dicer
