#include "core/system/file_cursor.h"

#include <algorithm>
#include <cstdio>

namespace dicer {

int64_t FileCursor::read(Bytes out) noexcept {
    const int64_t count = std::clamp<int64_t>(size_ - position_, 0, std::ssize(out));
    try {
        file_.read_at(std::min(position_, size_), out.first(count));
    } catch (...) {
        failure_ = std::current_exception();
        return -1;
    }
    position_ += count;
    return count;
}

int64_t FileCursor::seek(int64_t offset, int whence) noexcept {
    const int64_t start = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position_ : size_;
    if (offset < -start || offset > max_array_bytes - start) {
        return -1;
    }
    return position_ = start + offset;
}

void FileCursor::rethrow_failure() const {
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

} // namespace dicer
