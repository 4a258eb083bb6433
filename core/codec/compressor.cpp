#include "core/codec/compressor.h"

#include "core/array/error.h"
#include "core/codec/zstd/frame_encoder.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#define ZSTD_STATIC_LINKING_ONLY // for the size of a context
#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <memory>

namespace dicer {
namespace {

int zstd_level(const Codec& codec) {
    if (!codec.is_blosc()) {
        return codec.level;
    }
    return codec.level == 9 ? ZSTD_maxCLevel() : 2 * codec.level - 1; // as c-blosc maps them
}

template <class T, class Free> std::shared_ptr<T> owned(T* context, Free free) {
    if (context == nullptr) {
        throw std::bad_alloc();
    }
    return {context, free};
}

Compress zstd_compressor(int level) {
    return [level, context = owned(ZSTD_createCCtx(), ZSTD_freeCCtx)](
               ConstBytes in, const zstd::Distances& /*distances*/, Bytes out) {
        const size_t size =
            ZSTD_compressCCtx(context.get(), out.data(), out.size(), in.data(), in.size(), level);
        if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) {
            return size_t{0};
        }
        if (ZSTD_isError(size) != 0) {
            fail("zstd failed: {}", ZSTD_getErrorName(size));
        }
        return size;
    };
}

Compress quick_zstd_compressor() {
    return [own = std::make_shared<zstd::FrameEncoder>(), library = handover_compressor()](
               ConstBytes in, const zstd::Distances& distances, Bytes out) {
        const std::optional<size_t> size = own->encode(in, distances, out);
        return size ? *size : library(in, distances, out);
    };
}

// For level 1, where ISA-L is several times as fast as libdeflate.
Compress quick_deflate_compressor(const Codec& codec) {
    struct Context {
        isal_zstream stream;
        std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> scratch;
    };
    return
        [context = std::make_shared<Context>(), is_gzip = codec.compression == Compression::gzip](
            ConstBytes in, const zstd::Distances& /*distances*/, Bytes out) {
            isal_zstream& stream = context->stream;
            isal_deflate_stateless_init(&stream);
            stream.level = 1;
            stream.level_buf = context->scratch.data();
            stream.level_buf_size = ISAL_DEF_LVL1_DEFAULT;
            stream.gzip_flag = is_gzip ? IGZIP_GZIP : IGZIP_ZLIB;
            stream.end_of_stream = 1;
            // It only reads its input, though its signature does not say so.
            stream.next_in = const_cast<uint8_t*>(reinterpret_cast<const uint8_t*>(in.data()));
            stream.avail_in = static_cast<uint32_t>(in.size());
            stream.next_out = reinterpret_cast<uint8_t*>(out.data());
            stream.avail_out = static_cast<uint32_t>(out.size());
            return isal_deflate_stateless(&stream) == COMP_OK ? size_t{stream.total_out} : 0;
        };
}

Compress deflate_compressor(const Codec& codec) {
    return [context = owned(libdeflate_alloc_compressor(codec.level), libdeflate_free_compressor),
            call = codec.compression == Compression::gzip ? libdeflate_gzip_compress
                                                          : libdeflate_zlib_compress](
               ConstBytes in, const zstd::Distances& /*distances*/, Bytes out) {
        return call(context.get(), in.data(), in.size(), out.data(), out.size());
    };
}

Compress lz4_compressor(int blosc_level) {
    return [acceleration = 10 - blosc_level](ConstBytes in, const zstd::Distances& /*distances*/,
                                             Bytes out) {
        return static_cast<size_t>(LZ4_compress_fast(
            reinterpret_cast<const char*>(in.data()), reinterpret_cast<char*>(out.data()),
            static_cast<int>(in.size()), static_cast<int>(out.size()), acceleration));
    };
}

} // namespace

bool has_own_encoder(const Codec& codec) {
    return (codec.compression == Compression::zstd ||
            codec.compression == Compression::blosc_zstd) &&
           codec.level == 1;
}

Compress handover_compressor() { return zstd_compressor(1); }

Compress make_compressor(const Codec& codec) {
    switch (codec.compression) {
    case Compression::zstd:
    case Compression::blosc_zstd:
        return has_own_encoder(codec) ? quick_zstd_compressor()
                                      : zstd_compressor(zstd_level(codec));
    case Compression::gzip:
    case Compression::zlib:
        return codec.level == 1 ? quick_deflate_compressor(codec) : deflate_compressor(codec);
    case Compression::blosc_lz4:
        return lz4_compressor(codec.level);
    default:
        return {};
    }
}

int64_t compressor_bytes(const Codec& codec, int64_t input_bytes) {
    if (codec.compression == Compression::zstd || codec.compression == Compression::blosc_zstd) {
        return (has_own_encoder(codec) ? zstd::frame_encoder_bytes : 0) +
               static_cast<int64_t>(ZSTD_estimateCCtxSize_usingCParams(ZSTD_getCParams(
                   zstd_level(codec), static_cast<unsigned long long>(input_bytes), 0)));
    }
    return codec.compression == Compression::gzip || codec.compression == Compression::zlib ? MiB
                                                                                            : 0;
}

} // namespace dicer
