#include "formats/tiff/strile_check.h"

#include "core/array/error.h"
#include "core/codec/decode.h"
#include "core/system/buffer.h"

#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <tiffio.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

namespace dicer::tiff {
namespace {

constexpr int64_t piece_bytes = 64 * KiB;

struct Step {
    size_t taken = 0;
    size_t made = 0;
    bool has_ended = false;
};
// One call of a library's streaming decoder.
using TakeStep = std::function<Step(Bytes in, Bytes out)>;

uint8_t* octets(Bytes bytes) { return reinterpret_cast<uint8_t*>(bytes.data()); }

TakeStep deflate_steps() {
    const auto state = std::make_shared<inflate_state>();
    isal_inflate_init(state.get());
    state->crc_flag = ISAL_ZLIB;
    return [state](Bytes in, Bytes out) {
        state->next_in = octets(in);
        state->avail_in = static_cast<uint32_t>(in.size());
        state->next_out = octets(out);
        state->avail_out = static_cast<uint32_t>(out.size());
        if (isal_inflate(state.get()) != ISAL_DECOMP_OK) {
            damaged("its deflate data is corrupt");
        }
        return Step{.taken = in.size() - state->avail_in,
                    .made = out.size() - state->avail_out,
                    .has_ended = state->block_state == ISAL_BLOCK_FINISH};
    };
}

TakeStep zstd_steps() {
    const std::shared_ptr<ZSTD_DCtx> state(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!state) {
        throw std::bad_alloc();
    }
    return [state](Bytes in, Bytes out) {
        ZSTD_inBuffer from{.src = in.data(), .size = in.size()};
        ZSTD_outBuffer to{.dst = out.data(), .size = out.size()};
        const size_t result = ZSTD_decompressStream(state.get(), &to, &from);
        if (ZSTD_isError(result) != 0) {
            damaged("its zstd data is corrupt: {}", ZSTD_getErrorName(result));
        }
        return Step{.taken = from.pos, .made = to.pos, .has_ended = result == 0};
    };
}

TakeStep lzma_steps() {
    const std::shared_ptr<lzma_stream> state(new lzma_stream{}, [](lzma_stream* stream) {
        lzma_end(stream);
        delete stream;
    });
    if (lzma_stream_decoder(state.get(), UINT64_MAX, 0) != LZMA_OK) {
        throw std::bad_alloc();
    }
    return [state](Bytes in, Bytes out) {
        state->next_in = octets(in);
        state->avail_in = in.size();
        state->next_out = octets(out);
        state->avail_out = out.size();
        const lzma_ret result = lzma_code(state.get(), LZMA_RUN);
        if (result != LZMA_OK && result != LZMA_STREAM_END) {
            damaged("its LZMA data is corrupt");
        }
        return Step{.taken = in.size() - state->avail_in,
                    .made = out.size() - state->avail_out,
                    .has_ended = result == LZMA_STREAM_END};
    };
}

// As much as there is from `offset` on, and as fits in `room`.
Bytes read_piece(const StoredStrile& strile, int64_t offset, Bytes room) {
    const Bytes piece = room.first(std::min(std::ssize(room), strile.object.size - offset));
    if (!piece.empty()) {
        strile.object.read_at(offset, piece);
    }
    if (strile.has_reversed_bits) {
        TIFFReverseBits(octets(piece), std::ssize(piece));
    }
    return piece;
}

// zstd checks a frame in libtiff's one call if the frame states a size that fits the buffer. A
// frame with neither a size nor a checksum has nothing to check.
bool zstd_needs_check(const StoredStrile& strile) {
    constexpr size_t longest_header = 18;
    constexpr size_t descriptor = 4;
    constexpr std::byte checksum_flag{4};
    std::array<std::byte, longest_header> room{};
    const Bytes header = read_piece(strile, 0, room);
    const auto size = ZSTD_getFrameContentSize(header.data(), header.size());
    if (size == ZSTD_CONTENTSIZE_UNKNOWN) {
        return (room[descriptor] & checksum_flag) == checksum_flag;
    }
    return size == ZSTD_CONTENTSIZE_ERROR || static_cast<int64_t>(size) != strile.whole_bytes;
}

int64_t decode_to_end(const StoredStrile& strile, const TakeStep& take_step) {
    Buffer buffer;
    const Bytes room = buffer.reserve(2 * piece_bytes);
    Bytes in;
    int64_t read = 0;
    for (int64_t made = 0;;) {
        if (in.empty()) {
            in = read_piece(strile, read, room.first(piece_bytes));
            read += std::ssize(in);
        }
        const Step step = take_step(in, room.last(piece_bytes));
        in = in.subspan(step.taken);
        made += static_cast<int64_t>(step.made);
        if (made > stored_bound(strile.most_bytes)) {
            damaged("it is longer than its shape allows");
        }
        if (step.has_ended) {
            return made;
        }
        if (step.taken == 0 && step.made == 0) {
            damaged("its compressed data breaks off");
        }
    }
}

} // namespace

std::optional<int64_t> check_strile(const StoredStrile& strile) {
    if (is_deflate(strile.compression)) {
        return decode_to_end(strile, deflate_steps());
    }
    if (strile.compression == COMPRESSION_LZMA) {
        return decode_to_end(strile, lzma_steps());
    }
    if (strile.compression == COMPRESSION_ZSTD && zstd_needs_check(strile)) {
        return decode_to_end(strile, zstd_steps());
    }
    return std::nullopt;
}

bool is_deflate(uint16_t compression) {
    return compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
}

} // namespace dicer::tiff
