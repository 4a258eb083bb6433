// The binary headers of MRC and NIfTI.
#pragma once

#include "core/array/scalars.h"
#include "core/array/text.h"
#include "formats/flat/flat_header.h"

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

    std::string text(size_t offset, size_t size) const {
        const std::string_view field = bytes.substr(offset, size);
        return std::string(trimmed(field.substr(0, field.find('\0'))));
    }
};

// Each takes the first KiB of a file, or all of a shorter one.
bool is_mrc_header(std::string_view head, int64_t file_size);
FlatHeader parse_mrc_header(std::string_view head);

bool is_nifti_header(std::string_view head);
// Whether the values are in a second file, NAME.img.
bool is_nifti_pair(std::string_view head);
FlatHeader parse_nifti_header(std::string_view head);

} // namespace dicer
