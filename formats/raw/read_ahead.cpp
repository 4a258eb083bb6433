#include "formats/raw/read_ahead.h"

#include "core/array/error.h"

#include <fcntl.h>

#include <algorithm>

namespace dicer::raw {
namespace {

constexpr int64_t freed_step_bytes = 64 * MiB;

} // namespace

void ReadAhead::add(ConstBytes bytes) {
    if (bytes.empty()) {
        return;
    }
    if (!unwritten_.empty()) {
        unwritten_.insert(unwritten_.end(), bytes.begin(), bytes.end());
        return;
    }
    try {
        if (!file_) {
            file_ = File::temporary(folder_);
        }
        file_->write_at(end_, bytes);
        end_ += std::ssize(bytes);
    } catch (const SystemError&) {
        unwritten_.assign(bytes.begin(), bytes.end());
        throw;
    }
}

size_t ReadAhead::take(Bytes out) {
    if (start_ == end_) {
        const size_t count = std::min(out.size(), unwritten_.size());
        copy_bytes(std::span(unwritten_).first(count), out);
        unwritten_.erase(unwritten_.begin(), unwritten_.begin() + count);
        return count;
    }
    const Bytes part = out.first(std::min(std::ssize(out), end_ - start_));
    file_->read_at(start_, part);
    start_ += std::ssize(part);
    if (start_ == end_) { // so a small lead keeps to the same few pages
        start_ = end_ = freed_ = 0;
    } else if (start_ - freed_ >= freed_step_bytes) {
        // A lead that lasts would fill the disk. Where there are no holes, it has to.
        fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, freed_,
                  start_ - freed_);
        freed_ = start_;
    }
    return part.size();
}

} // namespace dicer::raw
