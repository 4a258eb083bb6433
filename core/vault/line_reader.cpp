#include "core/vault/line_reader.h"

#include "core/array/error.h"
#include "core/array/text.h"

#include <algorithm>
#include <utility>

namespace dicer {

std::optional<std::string_view> LineReader::next() {
    constexpr int64_t most_line_bytes = MiB;
    size_t end = held_.find('\n', start_);
    while (end == std::string::npos && read_ < object_.size) {
        held_.erase(0, std::exchange(start_, 0));
        if (std::ssize(held_) > most_line_bytes) {
            held_.clear(); // so that a caller can go on
            damaged("a line is past the limit of {}", size_text(most_line_bytes));
        }
        const size_t kept = held_.size();
        const int64_t count = std::min(step_, object_.size - read_);
        held_.resize(kept + count);
        object_.read_at(read_, std::as_writable_bytes(std::span(held_)).subspan(kept));
        read_ += count;
        end = held_.find('\n', kept);
    }
    if (start_ == held_.size()) {
        return std::nullopt;
    }
    const size_t start = std::exchange(start_, end == std::string::npos ? held_.size() : end + 1);
    return std::string_view(held_).substr(start, start_ - start);
}

} // namespace dicer
