#include "formats/zarr/shard_showing.h"

#include <utility>

namespace dicer::zarr {
namespace {

// A draft begins one byte later than the last one in its place did. Otherwise a reader whose index
// is too old could find another chunk of the same size there, with a sound checksum.
constexpr int64_t draft_shifts = 256;

} // namespace

ShardShowing::ShardShowing(GrowingUpload& upload, int64_t chunks, int64_t chunk_room)
    : upload_(upload), chunk_room_(chunk_room), index_offset_(checked_product(chunks, chunk_room)) {
}

void ShardShowing::draft(const Shape& chunk, ConstBytes bytes) {
    Place place{.start = index_offset_};
    if (!vacancies_.empty() && vacancies_.front().from <= std::chrono::steady_clock::now()) {
        place = vacancies_.front().place;
        place.shift = (place.shift + 1) % draft_shifts;
        vacancies_.pop_front();
    } else {
        index_offset_ += chunk_room_ + draft_shifts;
    }
    if (!bytes.empty()) {
        upload_.write_at(place.offset(), bytes);
    }
    next_.push_back({.chunk = chunk, .place = place, .size = std::ssize(bytes)});
}

void ShardShowing::show(ShardIndex index) {
    for (const Draft& draft : next_) {
        index.set(draft.chunk, draft.place.offset(), draft.size);
    }
    upload_.show(index_offset_, index.bytes());
    last_shown_ = std::chrono::steady_clock::now();
    for (const Draft& draft : std::exchange(shown_, std::exchange(next_, {}))) {
        vacancies_.push_back({.place = draft.place, .from = last_shown_ + patience});
    }
}

} // namespace dicer::zarr
