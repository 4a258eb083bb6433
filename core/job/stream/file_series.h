// One run of bytes in the files NAME-0, NAME-1, ... Each takes as much as it can, since a limit on
// one file's size may be what has made a write fail.
#pragma once

#include "core/system/file.h"

#include <mutex>
#include <optional>
#include <utility>

namespace dicer {

// Any thread may use it.
class FileSeries {
public:
    explicit FileSeries(Path name) : name_(std::move(name)) {}

    const Path& name() const { return name_; }
    // Returns the offset at which they begin.
    int64_t append(ConstBytes bytes);
    void clear();

private:
    Path name_;
    std::mutex mutex_;
    std::optional<File> file_;
    int64_t number_ = 0;
    int64_t start_ = 0; // of that file
    int64_t end_ = 0;
};

// All its files as one, which is empty if there are none.
File open_file_series(const Path& name);

} // namespace dicer
