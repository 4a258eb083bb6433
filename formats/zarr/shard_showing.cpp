#include "formats/zarr/shard_showing.h"

#include <utility>

namespace dicer::zarr {

ShardShowing::ShardShowing(GrowingUpload& upload, int64_t chunks, int64_t chunk_room)
    : upload_(upload), chunk_room_(chunk_room), index_offset_(checked_product(chunks, chunk_room)) {
}

void ShardShowing::draft(const Shape& chunk, ConstBytes bytes) {
    int64_t offset = index_offset_;
    if (!vacancies_.empty() && vacancies_.front().from <= std::chrono::steady_clock::now()) {
        offset = vacancies_.front().offset;
        vacancies_.pop_front();
    } else {
        index_offset_ += chunk_room_;
    }
    if (!bytes.empty()) {
        upload_.write_at(offset, bytes);
    }
    next_.push_back({.chunk = chunk, .offset = offset, .size = std::ssize(bytes)});
}

void ShardShowing::show(ShardIndex index) {
    for (const Draft& draft : next_) {
        index.set(draft.chunk, draft.offset, draft.size);
    }
    upload_.show(index_offset_, index.bytes());
    last_shown_ = std::chrono::steady_clock::now();
    for (const Draft& draft : std::exchange(shown_, std::exchange(next_, {}))) {
        vacancies_.push_back({.offset = draft.offset, .from = last_shown_ + patience});
    }
}

} // namespace dicer::zarr
