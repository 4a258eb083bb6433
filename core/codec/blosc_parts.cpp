#include "core/codec/blosc_parts.h"

#include "core/array/error.h"
#include "core/array/portable.h"
#include "core/codec/decode.h"

#include <blosc.h>

#include <algorithm>

namespace dicer {
namespace {

constexpr int64_t starts_offset = BLOSC_MIN_HEADER_LENGTH;

void require_sound(bool is_sound) {
    if (!is_sound) {
        damaged("its Blosc data is corrupt");
    }
}

// Each split is its size and then its data.
bool is_whole_splits(ConstBytes block) {
    size_t at = 0;
    while (at + 4 <= block.size()) {
        at += size_t{4} + load<uint32_t>(&block[at]);
    }
    return at == block.size();
}

} // namespace

void BloscParts::open(StoredObject frame, int64_t chunk_bytes) {
    frame_ = std::move(frame);
    require_sound(frame_.size >= starts_offset && frame_.size <= stored_bound(chunk_bytes));
    stored_ = stored_buffer_.reserve(stored_bound(chunk_bytes)).first(frame_.size);
    chunk_ = chunk_buffer_.reserve(chunk_bytes);
    frame_.read_at(0, stored_.first(starts_offset));
    size_t size = 0;
    require_sound(blosc_cbuffer_validate(stored_.data(), stored_.size(), &size) == 0 &&
                  size == chunk_.size());
    is_raw_ = (std::to_integer<int>(stored_[2]) & BLOSC_MEMCPYED) != 0;
    typesize_ = std::to_integer<int64_t>(stored_[3]);
    block_bytes_ = load<uint32_t>(&stored_[8]);
    require_sound(typesize_ > 0 && block_bytes_ > 0 && block_bytes_ <= chunk_bytes);
    if (is_raw_) {
        require_sound(frame_.size == starts_offset + chunk_bytes);
        return;
    }
    // c-blosc hands out parts only in whole elements.
    if (chunk_bytes % typesize_ != 0 || block_bytes_ % typesize_ != 0) {
        block_bytes_ = chunk_bytes;
    }
    const int64_t blocks = ceil_div(chunk_bytes, block_bytes_);
    require_sound(starts_offset + 4 * blocks < frame_.size);
    frame_.read_at(starts_offset, stored_.subspan(starts_offset, 4 * blocks));
    // A writer with several threads stores the blocks in any order.
    bounds_.assign(blocks + 1, static_cast<uint32_t>(frame_.size));
    memcpy(bounds_.data(), &stored_[starts_offset], 4 * blocks);
    std::ranges::sort(bounds_);
    require_sound(bounds_.front() >= starts_offset + 4 * blocks &&
                  bounds_[blocks - 1] < frame_.size);
    is_decoded_.assign(blocks, false);
}

// False if a block does not end where the next begins: c-blosc might then use bytes never read.
bool BloscParts::load_blocks(int64_t first, int64_t end) {
    const auto extent_of = [&](int64_t n) {
        const auto start = load<uint32_t>(&stored_[starts_offset + 4 * n]);
        return stored_.subspan(start, *std::ranges::upper_bound(bounds_, start) - start);
    };
    for (int64_t n = first; n < end;) {
        Bytes run = extent_of(n);
        while (++n < end && extent_of(n).begin() == run.end()) {
            run = {run.begin(), extent_of(n).end()};
        }
        frame_.read_at(run.data() - stored_.data(), run);
    }
    for (int64_t n = first; n < end; ++n) {
        if (!is_whole_splits(extent_of(n))) {
            return false;
        }
    }
    return true;
}

void BloscParts::decode_blocks(int64_t first, int64_t end) {
    if (end - first == std::ssize(is_decoded_) || !load_blocks(first, end)) {
        frame_.read_at(0, stored_);
        require_sound(unblosc(stored_, chunk_) == chunk_.size());
        std::fill(is_decoded_.begin(), is_decoded_.end(), true);
        return;
    }
    const int64_t from = first * block_bytes_;
    const int64_t size = std::min(end * block_bytes_, std::ssize(chunk_)) - from;
    require_sound(blosc_getitem(stored_.data(), static_cast<int>(from / typesize_),
                                static_cast<int>(size / typesize_), &chunk_[from]) == size);
    std::fill(is_decoded_.begin() + first, is_decoded_.begin() + end, true);
}

ConstBytes BloscParts::decode(int64_t first, int64_t end) {
    if (is_raw_) {
        frame_.read_at(starts_offset + first, chunk_.subspan(first, end - first));
        return chunk_;
    }
    const auto blocks = is_decoded_.begin();
    const auto last = blocks + ceil_div(end, block_bytes_);
    for (auto block = blocks + first / block_bytes_; block < last; ++block) {
        if (!*block) {
            decode_blocks(block - blocks, std::find(block, last, true) - blocks);
        }
    }
    return chunk_;
}

} // namespace dicer
