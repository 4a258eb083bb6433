#include "formats/nrrd/data_decoding.h"

#include "core/array/text.h"
#include "core/codec/gzip_file.h"
#include "core/dataset/byte_ledger.h"
#include "core/dataset/header_fields.h"
#include "formats/nrrd/nrrd_header.h"

#include <bzlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace dicer::nrrd {
namespace {

using Take = std::function<void(ConstBytes)>;

constexpr int64_t read_bytes = 128 * KiB;
constexpr std::string_view separators = " \t\r\n\v\f,";

std::string part_at(const File& stream, int64_t offset) {
    return bytes_in(stream, {offset, std::min(read_bytes, stream.size() - offset)});
}

// Returns where the member that begins at `offset` ends.
int64_t bunzip_member(const File& stream, int64_t offset, const Take& take) {
    bz_stream state{};
    if (BZ2_bzDecompressInit(&state, 0, 0) != BZ_OK) {
        throw std::bad_alloc();
    }
    const std::unique_ptr<bz_stream, int (*)(bz_stream*)> owner(&state, BZ2_bzDecompressEnd);
    std::string in;
    std::string out(read_bytes, '\0');
    for (int result = BZ_OK; result != BZ_STREAM_END;) {
        if (state.avail_in == 0) {
            in = part_at(stream, offset);
            offset += std::ssize(in);
            state.next_in = in.data();
            state.avail_in = static_cast<unsigned>(in.size());
        }
        state.next_out = out.data();
        state.avail_out = static_cast<unsigned>(out.size());
        result = BZ2_bzDecompress(&state);
        const size_t made = out.size() - state.avail_out;
        if (result != BZ_STREAM_END && (result != BZ_OK || (made == 0 && in.empty()))) {
            damaged("{} is truncated or damaged: its bzip2 data is corrupt", stream.name());
        }
        take(bytes_of(out).first(made));
    }
    return offset - state.avail_in;
}

// Parallel compressors write several members.
int64_t bunzip(const File& stream, const Take& take) {
    int64_t used = 0;
    do {
        used = bunzip_member(stream, used, take);
    } while (part_at(stream, used).starts_with("BZh"));
    return used;
}

void decode_hex(const File& stream, const Take& take) {
    constexpr std::string_view digits = "0123456789abcdef";
    size_t value = 0;
    bool is_half_done = false;
    for (int64_t at = 0; at < stream.size(); at += read_bytes) {
        std::string bytes;
        for (const char c : lower_case(part_at(stream, at))) {
            const size_t digit = digits.find(c);
            if (digit == std::string_view::npos) {
                if (separators.find(c) == std::string_view::npos) {
                    damaged("{} is damaged: its hex data has a character that is no digit",
                            stream.name());
                }
            } else if (is_half_done) {
                bytes += static_cast<char>(value * 16 + digit);
                is_half_done = false;
            } else {
                is_half_done = true;
                value = digit;
            }
        }
        take(bytes_of(bytes));
    }
    if (is_half_done) {
        damaged("{} is truncated or damaged: its hex data ends within a byte", stream.name());
    }
}

template <class T> std::optional<T> parse_element(std::string_view word) {
    if (const std::optional<T> value = to_number<T>(word)) {
        return value;
    }
    const std::optional<double> real = to_number<double>(word);
    if constexpr (std::is_integral_v<T>) { // as in 12.0 or 1.2e1
        if (real && std::abs(*real) < 0x1p53 && *real == std::floor(*real) &&
            std::in_range<T>(static_cast<int64_t>(*real))) {
            return static_cast<T>(*real);
        }
    } else if (real && std::abs(*real) < 1) { // too small for a float
        return static_cast<T>(*real);
    }
    return std::nullopt;
}

template <class T> void decode_text(const File& stream, const ElementType& type, const Take& take) {
    constexpr size_t longest_word = 400;
    std::string word;
    for (int64_t at = 0; at < stream.size(); at += read_bytes) {
        const std::string part = part_at(stream, at) + (at + read_bytes < stream.size() ? "" : " ");
        std::string elements;
        for (const char c : at == 0 ? without_byte_order_mark(part) : part) {
            if (separators.find(c) == std::string_view::npos && word.size() < longest_word) {
                word += c;
            } else if (!word.empty()) {
                const std::optional<T> value = parse_element<T>(word);
                if (!value || word.size() == longest_word) {
                    damaged("{} has '{}' among its values, which is no {}", stream.name(),
                            valid_utf8(word.substr(0, 40)), type_name(type));
                }
                append_numbers(elements, *value);
                word.clear();
            }
        }
        take(bytes_of(elements));
    }
}

} // namespace

Encoding parse_encoding(std::string_view name) {
    constexpr auto names = std::to_array<std::pair<std::string_view, Encoding>>({
        {"raw", Encoding::raw},
        {"ascii", Encoding::text},
        {"text", Encoding::text},
        {"txt", Encoding::text},
        {"hex", Encoding::hex},
        {"gzip", Encoding::gzip},
        {"gz", Encoding::gzip},
        {"bzip2", Encoding::bzip2},
        {"bz2", Encoding::bzip2},
    });
    for (const auto& [spelling, encoding] : names) {
        if (lower_case(name) == spelling) {
            return encoding;
        }
    }
    fail("dicer cannot read its encoding '{}'; it reads raw, text, hex, gzip and bzip2",
         name.substr(0, 60));
}

int64_t decode_stream(const File& stream, Encoding encoding, const ElementType& type,
                      const Take& take) {
    if (encoding == Encoding::gzip) {
        return inflate_file(stream, Deflated::gzip, [&](ConstBytes bytes) {
            take(bytes);
            return true;
        });
    }
    if (encoding == Encoding::bzip2) {
        return bunzip(stream, take);
    }
    if (encoding == Encoding::hex) {
        decode_hex(stream, take);
        return stream.size();
    }
    visit_numeric(type, [&]<class T>(T) {
        if constexpr (std::is_arithmetic_v<T>) { // NRRD has no other numbers
            decode_text<T>(stream, type, take);
        }
    });
    return stream.size();
}

} // namespace dicer::nrrd
