#include "core/codec/frame_hashes.h"

#include "core/array/layout.h"

#include <algorithm>

namespace dicer {

FrameHashes::FrameHashes(const ArrayInfo& info, const AxisOrder& order, std::optional<size_t> split)
    : frame_bytes_(info.bytes() / info.shape[info.growing_axis.value_or(0)]),
      hashes_(split ? info.shape[*split] : 1) {
    StreamDigest digest;
    for (const size_t d : order) {
        if (d != split) {
            digest.order.push_back(split && d > *split ? d - 1 : d);
        } else if (hashes_.size() > 1) {
            run_bytes_ = packed_strides(info.shape, info.type.bytes, order)[d];
        }
    }
    at_last_frame_.assign(hashes_.size(), digest);
    note_frame();
}

void FrameHashes::deal(ConstBytes bytes) {
    while (!bytes.empty()) {
        const auto size = std::min(std::ssize(bytes), run_bytes_ - hashed_ % run_bytes_);
        hashes_[hashed_ / run_bytes_ % std::ssize(hashes_)].update(bytes.first(size));
        hashed_ += size;
        bytes = bytes.subspan(size);
    }
}

void FrameHashes::note_frame() {
    for (size_t n = 0; n < hashes_.size(); ++n) {
        at_last_frame_[n].xxh3_128 = hashes_[n].text();
    }
}

void FrameHashes::update(ConstBytes bytes) {
    const auto past_frame = static_cast<size_t>((hashed_ + std::ssize(bytes)) % frame_bytes_);
    if (past_frame < bytes.size()) {
        deal(bytes.first(bytes.size() - past_frame));
        note_frame();
        bytes = bytes.last(past_frame);
    }
    deal(bytes);
}

} // namespace dicer
