#pragma once

#include <string>
#include <string_view>

namespace dicer {

// `bytes` has no byte order mark. The text ends at the first NUL, if there is one, and a surrogate
// without its partner becomes U+FFFD.
std::string utf8_from_utf16(std::string_view bytes, bool big_endian = false);

// UTF-8 stays as it is. Anything else is taken for Latin-1, and ends at the first NUL.
std::string utf8_or_latin1(std::string_view text);

} // namespace dicer
