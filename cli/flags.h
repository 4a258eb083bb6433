// Flags are kept as text while the command line is read, and then parsed, once, into requests.
#pragma once

#include "core/array/error.h"

#include <string>

namespace dicer {

// What `parse` makes of a flag's text, or an empty value if the flag was not given.
template <class Result, class Parse>
Result parse_flag(std::string_view flag, const std::string& text, const Parse& parse) {
    return text.empty() ? Result{} : concerning(flag, [&] { return Result(parse(text)); });
}

} // namespace dicer
