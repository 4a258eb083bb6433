#include "core/dataset/utf16.h"

#include "core/dataset/header_fields.h"
#include "core/dataset/json.h"

#include <algorithm>
#include <cstdint>
#include <cwchar>
#include <locale>

namespace dicer {

std::string utf8_from_utf16(std::string_view bytes, bool big_endian) {
    constexpr size_t most_bytes_per_unit = 3;
    const HeaderFields fields{bytes, big_endian};
    std::u16string units;
    for (size_t at = 0; at + 1 < bytes.size() && fields.number<uint16_t>(at) != 0; at += 2) {
        units += static_cast<char16_t>(fields.number<uint16_t>(at));
    }
    // Unlike iconv, this needs no modules at run time.
    struct Converter : std::codecvt<char16_t, char8_t, std::mbstate_t> {};
    const Converter converter;
    std::u8string text(most_bytes_per_unit * units.size(), u8'\0');
    char8_t* written = text.data();
    const char16_t* const end = units.data() + units.size();
    for (const char16_t* next = units.data(); next != end;) {
        std::mbstate_t state{};
        converter.out(state, next, end, next, written, text.data() + text.size(), written);
        if (next != end) {
            written = std::ranges::copy(std::u8string_view(u8"\uFFFD"), written).out;
            ++next;
        }
    }
    return {text.data(), written};
}

std::string utf8_or_latin1(std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; }) || is_utf8(text)) {
        return std::string(text);
    }
    std::string wide;
    for (const char c : text) {
        wide += {c, '\0'};
    }
    return utf8_from_utf16(wide);
}

} // namespace dicer
