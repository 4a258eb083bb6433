#include "formats/raw/last_frame.h"

#include "core/system/buffer.h"

#include <algorithm>
#include <utility>

namespace dicer::raw {

LastFrame::LastFrame(int64_t first, int64_t frame_bytes, Path spill_folder)
    : first_(first), frame_bytes_(frame_bytes), spill_folder_(std::move(spill_folder)) {
    head_.reserve(static_cast<size_t>(std::min(frame_bytes, most_in_memory)));
}

void LastFrame::note(int64_t offset, ConstBytes bytes) {
    if (bytes.empty()) {
        return;
    }
    const int64_t last = offset + std::ssize(bytes) - 1;
    if (const int64_t start = last < first_ ? 0 : last - (last - first_) % frame_bytes_;
        start >= offset) {
        head_.clear();
        rest_bytes_ = 0;
        bytes = bytes.subspan(start - offset);
    }
    const ConstBytes fitting =
        bytes.first(std::min(std::ssize(bytes), most_in_memory - std::ssize(head_)));
    head_.insert(head_.end(), fitting.begin(), fitting.end());
    if (const ConstBytes more = bytes.subspan(fitting.size()); !more.empty()) {
        if (!rest_) {
            rest_ = File::temporary(spill_folder_);
        }
        rest_->write_at(rest_bytes_, more);
        rest_bytes_ += std::ssize(more);
    }
}

void LastFrame::keep(const std::function<void(ConstBytes)>& take) {
    take(head_);
    Buffer buffer;
    for (int64_t at = 0; at < rest_bytes_; at += MiB) {
        const Bytes part = buffer.reserve(std::min(MiB, rest_bytes_ - at));
        rest_->read_at(at, part);
        take(part);
    }
    head_.clear();
    rest_bytes_ = 0;
}

} // namespace dicer::raw
