#pragma once

#include "formats/dicom/tags.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::dicom {

// The values of known tags in a file or a frame, all as text with backslashes between them.
class Attributes {
public:
    // After the values that the tag has already. `index` is its place in `known_tags`.
    void append(size_t index, std::string_view text);
    // Takes the values of `other` where both have a tag.
    void overlay(const Attributes& other);

    // Empty if the tag is absent or has no value.
    std::string_view text_at(size_t index) const;
    std::string_view text(Keyword keyword) const { return text_at(keyword.index); }
    int64_t held_bytes() const;

private:
    struct Value {
        size_t index = 0;
        std::string text;
    };
    std::string& value_at(size_t index);

    std::vector<Value> values_;
};

// Empty unless all the values are finite numbers.
std::vector<double> numbers_in(std::string_view text);
std::optional<double> first_number(std::string_view text);

} // namespace dicer::dicom
