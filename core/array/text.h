#pragma once

#include "core/array/shape.h"

#include <charconv>
#include <optional>
#include <string_view>

namespace dicer {

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);

// The pieces between separators, trimmed. Empty pieces are kept.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

// "a, b or c".
std::string join_alternatives(std::vector<std::string> pieces);
// Runs of digits count by their value, and letter case last: img2 comes before Img10.
bool naturally_before(std::string_view a, std::string_view b);

// Empty unless all of `text` is one number that T can hold.
template <class T> std::optional<T> to_number(std::string_view text) {
    text = trimmed(text);
    if (text.starts_with('+') && !text.starts_with("+-")) {
        text.remove_prefix(1);
    }
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return value;
}

// The same, but empty for an infinity or NaN too.
std::optional<double> to_finite(std::string_view text);
// To this many significant decimal digits; 0 if that is not finite.
double rounded_to_digits(double value, int digits);

// A whole number from `least` up to the size limit.
int64_t parse_count(std::string_view text, int64_t least);

// A byte count such as 4096, 256M or 1.5GiB.
int64_t parse_size(std::string_view text);
std::string size_text(int64_t bytes);

// " (did you mean NAME?)" if one of the names is near what was typed, and otherwise nothing.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names);

// The position of `name` in `names`, in any letter case; the error lists the choices.
size_t parse_choice(std::string_view name, std::span<const std::string_view> names);

} // namespace dicer
