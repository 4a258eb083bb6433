#pragma once

#include <string>

namespace dicer {

// Appends each number, as wide as its type, for a header of dicer's own making.
template <class... Numbers> void append_numbers(std::string& bytes, Numbers... numbers) {
    (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

} // namespace dicer
