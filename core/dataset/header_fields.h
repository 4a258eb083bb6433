#pragma once

#include "core/array/scalars.h"
#include "core/array/text.h"
#include "core/system/file.h"

#include <algorithm>

namespace dicer {

// Fields at fixed offsets, in the file's byte order.
struct HeaderFields {
    std::string_view bytes;
    bool big_endian = false;

    template <class T> T number(size_t offset) const {
        std::array<std::byte, sizeof(T)> word{};
        std::ranges::copy(bytes_of(bytes.substr(offset, sizeof(T))), word.begin());
        if (big_endian) {
            std::ranges::reverse(word);
        }
        return load<T>(word.data());
    }

    // A 64-bit size or offset. One that no file could have is cut down, so that sums cannot
    // overflow.
    int64_t long_size(size_t offset) const {
        return static_cast<int64_t>(std::min<uint64_t>(number<uint64_t>(offset), max_array_bytes));
    }

    std::string text(size_t offset, size_t size) const {
        const std::string_view field = bytes.substr(offset, size);
        return std::string(trimmed(field.substr(0, field.find('\0'))));
    }
};

// Appends each number, little-endian and as wide as its type.
template <class... Numbers> void append_numbers(std::string& bytes, Numbers... numbers) {
    (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

} // namespace dicer
