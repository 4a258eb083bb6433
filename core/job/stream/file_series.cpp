#include "core/job/stream/file_series.h"

#include "core/array/error.h"

#include <algorithm>
#include <vector>

namespace dicer {
namespace {

Path numbered_file(const Path& name, int64_t number) {
    return fmt::format("{}-{}", name.string(), number);
}

} // namespace

int64_t FileSeries::append(ConstBytes bytes) {
    const std::scoped_lock lock(mutex_);
    const int64_t offset = end_;
    while (end_ < offset + std::ssize(bytes)) {
        if (!file_) {
            file_ = File::create(numbered_file(name_, number_));
        }
        try {
            file_->write_at(end_ - start_, bytes.subspan(end_ - offset));
            end_ = offset + std::ssize(bytes);
        } catch (const SystemError&) {
            end_ = start_ + file_->size();
            if (end_ == start_) {
                throw;
            }
            file_.reset();
            start_ = end_;
            ++number_;
        }
    }
    return offset;
}

void FileSeries::clear() {
    const std::scoped_lock lock(mutex_);
    file_.reset();
    for (int64_t number = 0; number <= number_; ++number) {
        remove(numbered_file(name_, number));
    }
    number_ = start_ = end_ = 0;
}

File open_file_series(const Path& name) {
    Shape starts{0};
    for (Path file; is_present(file = numbered_file(name, std::ssize(starts) - 1));) {
        starts.push_back(starts.back() + static_cast<int64_t>(file_size(file)));
    }
    const auto read_at = [name, starts](int64_t offset, Bytes out) {
        while (!out.empty()) {
            const auto next = std::ranges::upper_bound(starts, offset);
            const Bytes part = out.first(std::min(std::ssize(out), *next - offset));
            File::open(numbered_file(name, next - starts.begin() - 1))
                .read_at(offset - *(next - 1), part);
            offset += std::ssize(part);
            out = out.subspan(part.size());
        }
    };
    return File::remote(name, {.size = starts.back(), .read_at = read_at});
}

} // namespace dicer
