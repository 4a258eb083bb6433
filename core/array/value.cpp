#include "core/array/value.h"

#include "core/array/text.h"

#include <algorithm>
#include <limits>

namespace dicer {
namespace {

template <class T> std::optional<T> parse_real(std::string_view text) {
    if constexpr (std::is_same_v<T, Bool>) {
        if (text == "true" || text == "1") {
            return Bool{1};
        }
        return text == "false" || text == "0" ? std::optional(Bool{0}) : std::nullopt;
    } else if constexpr (is_float<T>) {
        const auto wide = to_number<double>(text);
        if (!wide || (std::isinf(number(rounded_float<T>(*wide))) && !std::isinf(*wide))) {
            return std::nullopt;
        }
        return rounded_float<T>(*wide);
    } else {
        // 1e3 and -1.0 are whole numbers too.
        const auto wide = to_number<long double>(text);
        if (!wide || std::floor(*wide) != *wide || *wide < std::numeric_limits<T>::min() ||
            *wide > std::numeric_limits<T>::max()) {
            return std::nullopt;
        }
        return static_cast<T>(*wide);
    }
}

template <class T> std::optional<T> parse_complex(std::string_view text) {
    std::string_view real = text;
    std::string_view imag = "0";
    if (text.ends_with('j')) {
        size_t sign = text.find_last_of("+-");
        if (sign != std::string_view::npos && sign > 0 && text[sign - 1] == 'e') {
            sign = text.find_last_of("+-", sign - 1);
        }
        sign = sign == std::string_view::npos ? 0 : sign;
        real = sign == 0 ? "0" : text.substr(0, sign);
        imag = text.substr(sign, text.size() - 1 - sign);
    }
    const auto first = parse_real<typename T::Part>(real);
    const auto second = parse_real<typename T::Part>(imag);
    return first && second ? std::optional(T{*first, *second}) : std::nullopt;
}

bool parse_opaque(std::string_view text, Value& value) {
    if (!text.starts_with("0x") || text.size() != 2 + 2 * value.size()) {
        return text == "0";
    }
    for (size_t i = 0; i < value.size(); ++i) {
        const char* digits = text.data() + 2 + 2 * i;
        std::uint8_t byte = 0;
        if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
            return false;
        }
        value[i] = std::byte{byte};
    }
    return true;
}

bool parse_numeric(std::string_view text, const ElementType& type, Value& value) {
    return visit_numeric(type, [&]<class T>(T) {
        std::optional<T> parsed;
        if constexpr (is_complex<T>) {
            parsed = parse_complex<T>(text);
        } else {
            parsed = parse_real<T>(text);
        }
        store(value.data(), parsed.value_or(T{}));
        return parsed.has_value();
    });
}

} // namespace

Value zero_value(const ElementType& type) { return Value(static_cast<size_t>(type.bytes)); }

bool is_zero(ConstBytes value) {
    return std::ranges::all_of(value, [](std::byte byte) { return byte == std::byte{0}; });
}

Value parse_value(std::string_view text, const ElementType& type) {
    const std::string lower = lower_case(trimmed(text));
    Value value = zero_value(type);
    if (!(is_numeric(type) ? parse_numeric(lower, type, value) : parse_opaque(lower, value))) {
        fail("'{}' is not a value of type {}", text, type_name(type));
    }
    return value;
}

std::string value_text(ConstBytes value, const ElementType& type) {
    if (!is_numeric(type)) {
        return "0x" + hex_text(value);
    }
    return visit_numeric(type, [&]<class T>(T) {
        const T element = load<T>(value.data());
        if constexpr (is_complex<T>) {
            return fmt::format("{}{:+}j", element.real, element.imag);
        } else if constexpr (std::is_same_v<T, Bool>) {
            return fmt::format("{}", number(element) != 0);
        } else {
            return fmt::format("{}", number(element));
        }
    });
}

std::string hex_text(ConstBytes bytes) {
    std::string text;
    for (const std::byte byte : bytes) {
        text += fmt::format("{:02x}", std::to_integer<int>(byte));
    }
    return text;
}

} // namespace dicer
