// The headers of a frame, a block and its literals, as in section 3.1.1 of RFC 8878.
#pragma once

#include "core/codec/zstd/bit_writer.h"

namespace dicer::zstd {

inline constexpr uint32_t block_bytes = 128 * 1024;
// That of libzstd's level 1, so readers that stream need no more memory for dicer's frames.
inline constexpr uint32_t window_log = 19;
inline constexpr uint32_t window_bytes = 1U << window_log;

inline constexpr uint32_t most_frame_header_bytes = 10;
inline constexpr uint32_t block_header_bytes = 3;
inline constexpr uint32_t plain_literals_header_bytes = 3;
inline constexpr uint32_t coded_literals_header_bytes = 5;
inline constexpr uint32_t stream_count = 4;
inline constexpr uint32_t jump_table_bytes = 2 * (stream_count - 1);

// How a block or its literals are stored.
enum class Storing : uint32_t { raw, one_byte, compressed };

// Each of these returns the end of what it wrote.

DICER_HOST_DEVICE inline uint8_t* put_frame_header(uint8_t* out, uint32_t content_bytes) {
    constexpr uint32_t magic = 0xFD2FB528;
    constexpr uint32_t four_byte_size = 0x80;
    constexpr uint32_t single_segment = 0x20;
    out = put_number(out, magic, 4);
    if (content_bytes <= window_bytes) {
        *out++ = four_byte_size | single_segment;
    } else {
        *out++ = four_byte_size;
        *out++ = (window_log - 10) << 3U;
    }
    return put_number(out, content_bytes, 4);
}

// `bytes` is the size that follows if it is compressed, and else that of the content.
DICER_HOST_DEVICE inline uint8_t* put_block_header(uint8_t* out, Storing storing, uint32_t bytes,
                                                   bool is_last) {
    return put_number(out, (is_last ? 1U : 0U) | static_cast<uint32_t>(storing) << 1U | bytes << 3U,
                      block_header_bytes);
}

inline constexpr uint64_t widest_sizes = 3U << 2U;

DICER_HOST_DEVICE inline uint8_t* put_plain_literals_header(uint8_t* out, Storing storing,
                                                            uint64_t count) {
    return put_number(out, static_cast<uint32_t>(storing) | widest_sizes | count << 4U,
                      plain_literals_header_bytes);
}

// `bytes` counts the code's description, the jump table and the streams.
DICER_HOST_DEVICE inline uint8_t* put_coded_literals_header(uint8_t* out, uint64_t count,
                                                            uint64_t bytes) {
    return put_number(
        out, static_cast<uint32_t>(Storing::compressed) | widest_sizes | count << 4U | bytes << 22U,
        coded_literals_header_bytes);
}

// Where a stream's literals begin; for `stream_count`, their end.
DICER_HOST_DEVICE inline uint32_t stream_start(uint32_t stream, uint32_t literal_count) {
    return stream < stream_count ? stream * ((literal_count + 3) / 4) : literal_count;
}

} // namespace dicer::zstd
