#pragma once

#include "core/system/file.h"

#include <optional>
#include <string>
#include <string_view>

namespace dicer {

// The lines of a file of any length.
class LineReader {
public:
    LineReader(StoredObject object, int64_t step) : object_(std::move(object)), step_(step) {}

    // With its newline, which only the last can lack. Valid until the next call.
    std::optional<std::string_view> next();

private:
    StoredObject object_;
    int64_t step_;
    int64_t read_ = 0;
    std::string held_;
    size_t start_ = 0;
};

} // namespace dicer
