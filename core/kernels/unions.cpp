#include "core/kernels/unions.h"

#include "core/kernels/record_split.h"

#include <algorithm>

namespace dicer {
namespace {

bool equals_sentinel(const ElementType& type, const std::byte* value, ConstBytes sentinel) {
    if (!is_numeric(type)) {
        return memcmp(value, sentinel.data(), sentinel.size()) == 0;
    }
    return visit_numeric(
        type, [&]<class T>(T) { return is_sentinel(load<T>(value), load<T>(sentinel.data())); });
}

} // namespace

std::optional<int64_t> pack_union(ConstBytes tags, std::span<const Choice> choices,
                                  int64_t record_bytes, Bytes records) {
    std::ranges::fill(records, std::byte{0});
    for (int64_t i = 0; i < std::ssize(tags); ++i) {
        const auto tag = std::to_integer<size_t>(tags[i]);
        if (tag >= choices.size()) {
            return i;
        }
        pack_record(choices[tag], i, record_bytes - 1, &records[i * record_bytes]);
    }
    return std::nullopt;
}

void unpack_union(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out) {
    const Field own = field; // which the stores below cannot alias
    const int64_t count = std::ssize(records) / record_bytes;
    for (int64_t i = split_records(field, records, record_bytes, out); i < count; ++i) {
        unpack_field(own, &records[i * record_bytes], record_bytes - 1, &out[i * own.bytes]);
    }
}

void mark_missing(const ElementType& type, ConstBytes sentinel, ConstBytes values, Bytes records) {
    const int64_t count = std::ssize(values) / type.bytes;
    if (is_numeric(type)) {
        visit_numeric(type, [&]<class T>(T) {
            const T marker = load<T>(sentinel.data());
            const std::byte* from = values.data();
            std::byte* to = records.data();
            for (int64_t i = 0, end = count; i < end; ++i, from += sizeof(T), to += sizeof(T) + 1) {
                mark_record(load<T>(from), marker, to);
            }
        });
        return;
    }
    std::ranges::fill(records, std::byte{0});
    const Choice present{values.data(), type.bytes, type.bytes, 1};
    for (int64_t i = 0; i < count; ++i) {
        if (!equals_sentinel(type, &values[i * type.bytes], sentinel)) {
            pack_record(present, i, type.bytes, &records[i * (type.bytes + 1)]);
        }
    }
}

std::optional<int64_t> fill_missing(const ElementType& type, ConstBytes sentinel,
                                    std::uint8_t present, ConstBytes records, Bytes values) {
    std::optional<int64_t> clash;
    for (int64_t i = std::ssize(values) / type.bytes; i-- > 0;) {
        const std::byte* record = &records[i * (type.bytes + 1)];
        const bool is_present = record[type.bytes] == std::byte{present};
        copy_small(&values[i * type.bytes], is_present ? record : sentinel.data(), type.bytes);
        if (is_present && equals_sentinel(type, record, sentinel)) {
            clash = i;
        }
    }
    return clash;
}

} // namespace dicer
