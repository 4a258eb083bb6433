#include "formats/zarr/shard_writer.h"

#include <utility>

namespace dicer::zarr {

ShardWriter::ShardWriter(const Store& store, const std::string& key, const Grid& grid,
                         int64_t chunks, std::optional<int64_t> chunk_room)
    : unplaced_(chunks), unwritten_(chunks), index_(grid) {
    if (auto growing = chunk_room ? store.create_growing(key) : nullptr) {
        growing_ = growing.get();
        showing_.emplace(*growing_, chunks, *chunk_room);
        upload_ = std::move(growing);
    } else {
        upload_ = store.create(key);
    }
}

int64_t ShardWriter::place(const Shape& chunk, int64_t size) {
    const std::scoped_lock lock(mutex_);
    --unplaced_;
    index_.set(chunk, end_, size);
    return std::exchange(end_, end_ + size);
}

bool ShardWriter::write(int64_t offset, ConstBytes bytes) {
    if (!bytes.empty()) {
        upload_->write_at(offset, bytes);
    }
    if (--unwritten_ > 0) {
        return false;
    }
    complete();
    return true;
}

void ShardWriter::complete() {
    // Held throughout, so that `show` does not return before the file has its name.
    const std::scoped_lock lock(mutex_);
    if (!is_shown_) {
        finish();
    }
    is_complete_ = true;
}

void ShardWriter::finish() {
    const std::vector<std::byte> index = index_.bytes();
    upload_->write_at(end_, index);
    if (is_shown_) {
        growing_->cut_to(end_ + std::ssize(index));
    }
    upload_->finish();
}

void ShardWriter::draft(const Shape& chunk, ConstBytes bytes) {
    showing_.value().draft(chunk, bytes);
}

void ShardWriter::show(size_t axis, int64_t layers) {
    std::unique_lock lock(mutex_);
    if (is_shown_whole_ || (is_complete_ && !is_shown_)) {
        return;
    }
    is_shown_ = true;
    is_shown_whole_ = is_complete_;
    ShardIndex index = index_;
    lock.unlock();
    if (!is_shown_whole_) {
        index.keep_first(axis, layers);
    }
    showing_.value().show(std::move(index));
}

bool ShardWriter::settle(std::chrono::steady_clock::duration grace) {
    const std::scoped_lock lock(mutex_);
    if (is_shown_whole_ &&
        std::chrono::steady_clock::now() >= showing_.value().last_shown() + grace) {
        finish();
        is_shown_ = is_shown_whole_ = false;
    }
    return is_complete_ && !is_shown_;
}

} // namespace dicer::zarr
