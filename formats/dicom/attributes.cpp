#include "formats/dicom/attributes.h"

#include "core/array/text.h"

#include <algorithm>

namespace dicer::dicom {

std::string& Attributes::value_at(size_t index) {
    const auto found = std::ranges::find(values_, index, &Value::index);
    return found == values_.end() ? values_.emplace_back(Value{.index = index}).text : found->text;
}

void Attributes::append(size_t index, std::string_view text) {
    if (text.empty()) {
        return;
    }
    std::string& value = value_at(index);
    value.append(value.empty() ? "" : "\\").append(text);
}

void Attributes::overlay(const Attributes& other) {
    for (const Value& value : other.values_) {
        value_at(value.index) = value.text;
    }
}

std::string_view Attributes::text_at(size_t index) const {
    const auto found = std::ranges::find(values_, index, &Value::index);
    return found == values_.end() ? std::string_view() : found->text;
}

int64_t Attributes::held_bytes() const {
    size_t bytes = sizeof(Attributes) + values_.capacity() * sizeof(Value);
    for (const Value& value : values_) {
        bytes += value.text.capacity();
    }
    return static_cast<int64_t>(bytes);
}

std::vector<double> numbers_in(std::string_view text) {
    std::vector<double> numbers;
    for (std::string& word : split(text, '\\')) {
        std::ranges::replace(word, ',', '.'); // from a writer that followed its locale
        const auto number = to_finite(word);
        if (!number) {
            return {};
        }
        numbers.push_back(*number);
    }
    return numbers;
}

std::optional<double> first_number(std::string_view text) {
    const std::vector<double> numbers = numbers_in(text.substr(0, text.find('\\')));
    return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

} // namespace dicer::dicom
