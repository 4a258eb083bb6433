#pragma once

#include "core/system/file.h"

namespace dicer {

// A file as C libraries read it through callbacks. A failure cannot be thrown through them, so it
// shows as -1, and is kept. For one thread.
class FileCursor {
public:
    explicit FileCursor(File file) : file_(std::move(file)), size_(file_.size()) {}

    const File& file() const { return file_; }
    int64_t size() const { return size_; }

    // Returns how much came before the end.
    int64_t read(Bytes out) noexcept;
    // As lseek.
    int64_t seek(int64_t offset, int whence) noexcept;
    void rethrow_failure() const;

private:
    File file_;
    int64_t size_;
    int64_t position_ = 0;
    std::exception_ptr failure_;
};

} // namespace dicer
