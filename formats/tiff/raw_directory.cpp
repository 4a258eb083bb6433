#include "formats/tiff/raw_directory.h"

#include "core/array/value.h"
#include "core/dataset/header_fields.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tiffio.h>

namespace dicer::tiff {
namespace {

template <class T> Json numbers_of(const HeaderFields& values) {
    Json list = Json::array();
    for (size_t at = 0; at < values.bytes.size(); at += sizeof(T)) {
        const T value = values.number<T>(at);
        // JSON has no such numbers.
        list.push_back(std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value)));
    }
    return list;
}

Json tag_value(uint16_t type, const HeaderFields& values) {
    switch (type) {
    case TIFF_ASCII:
        return values.bytes.substr(0, values.bytes.find_last_not_of('\0') + 1);
    case TIFF_SHORT:
        return numbers_of<uint16_t>(values);
    case TIFF_LONG:
    case TIFF_RATIONAL:
        return numbers_of<uint32_t>(values);
    case TIFF_SLONG:
    case TIFF_SRATIONAL:
        return numbers_of<int32_t>(values);
    case TIFF_FLOAT:
        return numbers_of<float>(values);
    case TIFF_DOUBLE:
        return numbers_of<double>(values);
    default:
        return hex_text(bytes_of(values.bytes));
    }
}

int64_t number_at(const HeaderFields& fields, size_t at, int64_t width) {
    if (width == 8) {
        return fields.long_size(at);
    }
    return width == 4 ? fields.number<uint32_t>(at) : fields.number<uint16_t>(at);
}

int64_t type_bytes(uint16_t type) {
    return type > TIFF_IFD8 ? 0 : TIFFDataWidth(static_cast<TIFFDataType>(type));
}

// Zeiss's old LSM writers put two depths behind an offset, as they do three, although two would fit
// in the entry.
void find_two_depths(const File& file, const HeaderFields& field, RawTag& tag) {
    constexpr uint16_t most_bits = 128;
    const auto is_depth = [&](size_t at) {
        return field.number<uint16_t>(at) > 0 && field.number<uint16_t>(at) <= most_bits;
    };
    const int64_t offset = field.number<uint32_t>(0);
    if ((is_depth(0) && is_depth(2)) || offset + 6 > file.size()) {
        return;
    }
    const std::string depths = bytes_in(file, {offset, 6});
    tag.value = {offset, depths.ends_with(depths.substr(0, 2)) ? 6 : 4};
}

// NDPI has a pointer of eight bytes after the entries, and then the high half of each entry's value
// or offset. Below 4 GiB those are all 0. Even its shortest texts lie behind an offset.
void widen_ndpi(const File& file, const HeaderFields& entries, RawDirectory& directory) {
    constexpr size_t entry_bytes = 12;
    const int64_t size = file.size();
    const ByteRange halves{directory.extent.end(), 4 + 4 * std::ssize(directory.tags)};
    std::string high(halves.size, '\0');
    if (size > UINT32_MAX && halves.end() <= size) {
        high = bytes_in(file, halves);
        directory.extent.size += halves.size;
    }
    const auto widened = [&](int64_t low, size_t n) {
        return low + (int64_t{HeaderFields{high}.number<uint16_t>(4 * n)} << 32U);
    };
    directory.next = widened(directory.next, 0);
    for (size_t n = 0; n < directory.tags.size(); ++n) {
        RawTag& tag = directory.tags[n];
        const ByteRange pointed{widened(entries.number<uint32_t>(n * entry_bytes + 8), n + 1),
                                tag.value.size};
        const bool fits = pointed.offset > 0 && pointed.end() <= size;
        tag.lists_intervals = tag.code == ndpi_starts_tag || tag.code == ndpi_high_starts_tag;
        if (tag.value.size > 4) {
            tag.is_readable = fits;
            tag.value = fits ? pointed : ByteRange{};
        } else if (tag.type == TIFF_ASCII && tag.value.size > 1 && fits &&
                   bytes_in(file, pointed).find('\0') + 1 == static_cast<size_t>(pointed.size)) {
            tag.value = pointed;
        } else {
            tag.high_word = static_cast<uint32_t>(widened(0, n + 1) >> 32U);
        }
    }
}

} // namespace

TiffHeader read_tiff_header(const File& file) {
    constexpr uint16_t big_tiff_version = 43;
    std::string head = file.head(16);
    head.resize(16);
    const HeaderFields fields{head, head.starts_with("MM")};
    const int64_t word = fields.number<uint16_t>(2) == big_tiff_version ? 8 : 4;
    TiffHeader header{.big_endian = fields.big_endian,
                      .word = word,
                      .first_directory = number_at(fields, word, word)};
    if (word == 4 && !header.big_endian && file.size() > UINT32_MAX) {
        const int64_t wide = number_at(fields, 4, 8);
        if (const auto first = read_raw_directory(file, header, wide);
            first && first->find(ndpi_tag) != nullptr) {
            header.first_directory = wide;
        }
    }
    return header;
}

const RawTag* RawDirectory::find(uint16_t code) const {
    const auto found = std::ranges::find(tags, code, &RawTag::code);
    return found == tags.end() ? nullptr : &*found;
}

std::optional<RawDirectory> read_raw_directory(const File& file, const TiffHeader& header,
                                               int64_t offset) {
    const int64_t size = file.size();
    const int64_t word = header.word;
    const int64_t count_bytes = word == 8 ? 8 : 2;
    const int64_t entry_bytes = 4 + 2 * word;
    if (offset <= 0 || offset > size - count_bytes) {
        return std::nullopt;
    }
    const int64_t count =
        number_at({bytes_in(file, {offset, count_bytes}), header.big_endian}, 0, count_bytes);
    const int64_t start = offset + count_bytes;
    if (count > std::min<int64_t>(UINT16_MAX, (size - start) / entry_bytes)) {
        return std::nullopt;
    }
    RawDirectory directory{.extent = {offset, count_bytes + count * entry_bytes + word}};
    std::string bytes = bytes_in(file, {start, std::min(count * entry_bytes + word, size - start)});
    bytes.resize(count * entry_bytes + word); // the last pointer may be cut off
    const HeaderFields fields{bytes, header.big_endian};
    for (int64_t at = 0; at < count * entry_bytes; at += entry_bytes) {
        RawTag& tag = directory.tags.emplace_back(
            RawTag{fields.number<uint16_t>(at), fields.number<uint16_t>(at + 2)});
        const int64_t value_bytes =
            std::min(number_at(fields, at + 4, word), size + 1) * type_bytes(tag.type);
        const int64_t where =
            value_bytes <= word ? start + at + 4 + word : number_at(fields, at + 4 + word, word);
        tag.is_readable = type_bytes(tag.type) > 0 && where <= size - value_bytes;
        tag.value = tag.is_readable ? ByteRange{where, value_bytes} : ByteRange{};
        if (tag.code == TIFFTAG_BITSPERSAMPLE && tag.type == TIFF_SHORT && value_bytes == 4 &&
            word == 4) {
            find_two_depths(file, {fields.bytes.substr(at + 8, 4), header.big_endian}, tag);
        }
    }
    directory.next = number_at(fields, count * entry_bytes, word);
    if (word == 4 && !header.big_endian && directory.find(ndpi_tag) != nullptr) {
        widen_ndpi(file, fields, directory);
    }
    return directory;
}

Shape tag_numbers(const File& file, const TiffHeader& header, const RawTag* tag) {
    constexpr std::array whole_types{TIFF_SHORT, TIFF_LONG, TIFF_IFD, TIFF_LONG8, TIFF_IFD8};
    Shape numbers;
    if (tag != nullptr && std::ranges::count(whole_types, tag->type) > 0) {
        const std::string bytes = bytes_in(file, tag->value);
        for (size_t at = 0; at < bytes.size(); at += type_bytes(tag->type)) {
            numbers.push_back(number_at({bytes, header.big_endian}, at, type_bytes(tag->type)) +
                              (int64_t{tag->high_word} << 32U));
        }
    }
    return numbers;
}

Json tag_json(const File& file, const TiffHeader& header, const RawTag& tag) {
    return tag_value(tag.type, {bytes_in(file, tag.value), header.big_endian});
}

} // namespace dicer::tiff
