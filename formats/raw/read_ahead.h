#pragma once

#include "core/system/file.h"

#include <optional>
#include <utility>
#include <vector>

namespace dicer::raw {

// Bytes that came before their turn. They wait in a temporary file, however many they are.
class ReadAhead {
public:
    explicit ReadAhead(Path folder) : folder_(std::move(folder)) {}

    // If the file cannot take them, it fails, and they can still be taken.
    void add(ConstBytes bytes);
    // The oldest; 0 if there are none.
    size_t take(Bytes out);

private:
    Path folder_;
    std::optional<File> file_;
    int64_t start_ = 0;
    int64_t end_ = 0;
    int64_t freed_ = 0;
    std::vector<std::byte> unwritten_; // they follow the file's
};

} // namespace dicer::raw
