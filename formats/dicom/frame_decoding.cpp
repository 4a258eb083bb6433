#include "formats/dicom/frame_decoding.h"

#include "core/codec/pictures/jpeg_header.h"
#include "core/codec/pictures/samples.h"
#include "core/dataset/header_fields.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace dicer::dicom {
namespace {

std::string_view as_text(ConstBytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string without_item_headers(std::string_view items) {
    std::string stream;
    while (std::ssize(items) >= item_header_bytes) {
        const std::string_view value =
            items.substr(item_header_bytes, HeaderFields{items}.number<uint32_t>(4));
        stream += value;
        items.remove_prefix(item_header_bytes + value.size());
    }
    return stream;
}

uint64_t sample_at(ConstBytes samples, int64_t index, int64_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, &samples[index * bytes], bytes);
    return value;
}

void unpack_frame(std::string_view stored, const PixelFormat& format, int lead_bits, Bytes out) {
    if (8 * std::ssize(stored) < lead_bits + format.frame_bits()) {
        damaged("the frame has only {} bytes", stored.size());
    }
    const int64_t bytes = format.type().bytes;
    const int64_t pixels = format.rows * format.columns;
    const int64_t swap = format.has_swapped_bytes ? 1 : 0;
    for (int64_t pixel = 0, index = 0; pixel < pixels; ++pixel) {
        for (int64_t sample = 0; sample < format.samples; ++sample, ++index) {
            int64_t place = format.is_planar ? sample * pixels + pixel : index;
            if (format.colours == Colours::paired_ycbcr) { // Y, Y, Cb, Cr
                place = pixel / 2 * 4 + (sample == 0 ? pixel % 2 : 1 + sample);
            }
            const int64_t bit = lead_bits + place * format.bits_allocated;
            for (int64_t n = 0; n < bytes; ++n) {
                const int64_t at = bit / 8 + (format.big_endian ? bytes - 1 - n : n);
                out[index * bytes + n] = static_cast<std::byte>(stored[at ^ swap]);
            }
            if (format.bits_allocated == 1) {
                out[index] = out[index] >> (bit % 8) & std::byte{1};
            }
        }
    }
}

// PackBits, into every `step`-th byte of `out`. What follows a full segment is padding.
void unpack_segment(std::string_view segment, Bytes out, size_t step) {
    size_t at = 0;
    while (at < out.size() && segment.size() >= 2) {
        const int code = static_cast<unsigned char>(segment[0]);
        segment.remove_prefix(1);
        if (code == 128) {
            continue;
        }
        const bool is_run = code > 128;
        const size_t count = is_run ? 257 - code : std::min<size_t>(code + 1, segment.size());
        size_t n = 0;
        for (; n < count && at < out.size(); ++n, at += step) {
            out[at] = static_cast<std::byte>(segment[is_run ? 0 : n]);
        }
        segment.remove_prefix(is_run ? 1 : n);
        if (count - n > 1) {
            damaged("an RLE segment holds more than its frame");
        }
    }
    constexpr size_t most_padding = 3; // a pad byte, encoded and then padded itself
    if (at < out.size() || segment.size() > most_padding) {
        damaged("an RLE segment holds {} than its frame", at < out.size() ? "less" : "more");
    }
}

// PS3.5, annex G: a segment for each byte of each sample, the highest byte first.
void decode_rle(std::string_view stream, const PixelFormat& format, Bytes out) {
    constexpr size_t header_bytes = 64;
    const auto bytes = static_cast<size_t>(format.type().bytes);
    const size_t count = format.samples * bytes;
    const HeaderFields header{stream};
    if (stream.size() < header_bytes || header.number<uint32_t>(0) != count || count > 15) {
        damaged("an RLE frame does not have the {} segments of its pixels", count);
    }
    for (size_t n = 0; n < count; ++n) {
        const size_t start = header.number<uint32_t>(4 + 4 * n);
        const size_t end = n + 1 < count ? header.number<uint32_t>(8 + 4 * n) : stream.size();
        if (start < header_bytes || start > end || end > stream.size()) {
            damaged("an RLE segment lies outside its frame");
        }
        unpack_segment(stream.substr(start, end - start),
                       out.subspan(n / bytes * bytes + bytes - 1 - n % bytes), count);
    }
}

// A marker in the stream is better evidence than the tag, which writers forget to change.
StoredColours jpeg_colours(ConstBytes stream, const PixelFormat& format) {
    if (format.samples != 3 || format.compression == Compression::lossless_jpeg) {
        return format.colours == Colours::ycbcr ? StoredColours::ycbcr : StoredColours::unchanged;
    }
    JpegHeader header;
    header.read_to_scan(stream);
    const bool is_marked = header.has_jfif || header.adobe_transform;
    if (!header.components.empty() && header.components[0].id == 'R') {
        return StoredColours::unchanged;
    }
    return is_marked || format.colours == Colours::ycbcr ? StoredColours::as_marked
                                                         : StoredColours::unchanged;
}

// The bits of a sample, as the stream's header states them.
int stream_bits(std::string_view stream, const PixelFormat& format) {
    if (format.compression == Compression::jpeg_2000) {
        return static_cast<int>(
            big_endian_at(bytes_of(stream), stream.find("\xFF\x4F\xFF\x51") + 42, 1) % 128 + 1);
    }
    const size_t frame = stream.find("\xFF\xF7");
    if (format.compression == Compression::jpeg_ls && frame != std::string_view::npos) {
        return static_cast<int>(big_endian_at(bytes_of(stream), frame + 4, 1));
    }
    return format.bits_stored;
}

// Moves each value to the low end of its sample, and fills the bits above with zeros or its sign.
void keep_value_bits(Bytes out, const PixelFormat& format, int bits) {
    const int64_t bytes = format.type().bytes;
    if (bits < 1 || bits >= 8 * bytes) {
        return;
    }
    const uint64_t mask = (uint64_t{1} << bits) - 1;
    const uint64_t sign = format.kind == Kind::signed_integer ? uint64_t{1} << (bits - 1) : 0;
    const auto keep = [&, low_bit = format.low_bit]<class T>(T) {
        for (size_t at = 0; at < out.size(); at += sizeof(T)) {
            uint64_t value = 0;
            std::memcpy(&value, &out[at], sizeof(T));
            value = ((value >> low_bit & mask) ^ sign) - sign;
            std::memcpy(&out[at], &value, sizeof(T));
        }
    };
    if (bytes == 1) {
        keep(uint8_t{});
    } else if (bytes == 2) {
        keep(uint16_t{});
    } else if (bytes == 4) {
        keep(uint32_t{});
    } else {
        keep(uint64_t{});
    }
}

void turn_into_rgb(Bytes out, const PixelFormat& format) {
    const int64_t bytes = format.type().bytes;
    for (int64_t n = 0; n < std::ssize(out) / bytes;) {
        const auto at = [&](int64_t i) { return static_cast<int32_t>(sample_at(out, i, bytes)); };
        for (const int32_t value :
             rgb_from_ycbcr({at(n), at(n + 1), at(n + 2)}, format.bits_stored)) {
            put_sample(out, n++, bytes, value);
        }
    }
}

bool is_picture(const PixelFormat& format) {
    return format.compression != Compression::none && format.compression != Compression::rle;
}

void decode_picture(std::string_view stream, const PixelFormat& format, Bytes out) {
    const ConstBytes bytes = bytes_of(stream);
    if (format.compression == Compression::jpeg_ls) {
        decode_jpeg_ls(bytes, format.picture(), out);
    } else if (format.compression == Compression::jpeg_2000) {
        decode_jpeg_2000(bytes, format.picture(), out,
                         format.colours == Colours::ycbcr ? StoredColours::ycbcr
                                                          : StoredColours::as_marked);
    } else {
        decode_jpeg(bytes, format.picture(), out, jpeg_colours(bytes, format));
    }
    if (format.kind == Kind::boolean) {
        std::ranges::transform(out, out.begin(), [](std::byte value) {
            return static_cast<std::byte>(value != std::byte{0});
        });
    } else if (!format.is_lossy) {
        keep_value_bits(out, format, std::min(stream_bits(stream, format), format.bits_stored));
    } else if (format.kind == Kind::signed_integer) {
        // A lossy codec may overshoot the stored bits, and masking would wrap such a value round.
        keep_value_bits(out, format, stream_bits(stream, format));
    }
}

void decode_frame(ConstBytes stored, const PixelFormat& format, int lead_bits, Bytes out) {
    const std::string joined = format.is_encapsulated ? without_item_headers(as_text(stored)) : "";
    const std::string_view stream = format.is_encapsulated ? joined : as_text(stored);
    if (is_picture(format)) {
        decode_picture(stream, format, out);
    } else if (format.compression == Compression::rle) {
        decode_rle(stream, format, out);
    } else {
        unpack_frame(stream, format, lead_bits, out);
    }
    if (format.low_bit > 0) {
        keep_value_bits(out, format, format.bits_stored);
    }
    if (format.colours != Colours::as_stored &&
        (!is_picture(format) || format.compression == Compression::jpeg_ls)) {
        turn_into_rgb(out, format);
    }
}

} // namespace

PieceForm frame_form(const PixelFormat& format, int lead_bits, size_t rank) {
    if (format.bits_allocated == 1 && format.compression == Compression::rle) {
        fail("dicer cannot read RLE frames of single bits");
    }
    PieceForm form{.value_bits = is_picture(format) ? 0 : format.bits_stored};
    if (format.is_encapsulated || format.bits_allocated == 1 || format.has_swapped_bytes ||
        format.low_bit > 0 || format.colours != Colours::as_stored) {
        form.decode = [format, lead_bits](ConstBytes stored, const Shape&, Bytes out) {
            decode_frame(stored, format, lead_bits, out);
        };
        form.decoder_bytes = format.picture().bytes() +
                             (is_picture(format) ? picture_decoder_bytes(format.picture()) : 0);
        form.only_packs = format.compression == Compression::none;
        return form;
    }
    form.big_endian = format.big_endian;
    if (format.is_planar) {
        const int64_t bytes = format.type().bytes;
        form.strides.assign(rank - 3, format.picture().bytes());
        form.strides.insert(form.strides.end(),
                            {format.columns * bytes, bytes, format.rows * format.columns * bytes});
    }
    return form;
}

} // namespace dicer::dicom
