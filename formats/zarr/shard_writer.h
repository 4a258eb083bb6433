#pragma once

#include "formats/zarr/shard_showing.h"

#include <atomic>
#include <mutex>

namespace dicer::zarr {

// One shard, which grows chunk by chunk; whoever writes last adds the index.
class ShardWriter {
public:
    // It gets so many chunks. With a `chunk_room`, the most bytes that one takes, it can be shown
    // before it is whole, if the store allows.
    ShardWriter(const Store& store, const std::string& key, const Grid& grid, int64_t chunks,
                std::optional<int64_t> chunk_room);

    // `chunk` is a position in the array's grid of chunks. Returns its offset.
    int64_t place(const Shape& chunk, int64_t size);
    bool is_placed() const { return unplaced_ == 0; }
    // Returns whether that completed the shard.
    bool write(int64_t offset, ConstBytes bytes);
    // No more chunks come. That finishes the file, unless it has been shown.
    void complete();

    // The rest is for one thread at a time, and needs `can_be_shown`.
    bool can_be_shown() const { return showing_.has_value(); }
    void draft(const Shape& chunk, ConstBytes bytes);
    // So many layers of chunks along `axis` are written or drafted.
    void show(size_t axis, int64_t layers);
    // Finishes a complete shard that has been shown whole for so long. Returns whether it is
    // finished, now or from before.
    bool settle(std::chrono::steady_clock::duration grace);

private:
    void finish();

    std::unique_ptr<Upload> upload_;
    GrowingUpload* growing_ = nullptr; // the same, if it can grow
    std::optional<ShardShowing> showing_;
    int64_t unplaced_;
    std::atomic<int64_t> unwritten_;
    bool is_shown_whole_ = false;

    std::mutex mutex_;
    ShardIndex index_;
    int64_t end_ = 0;
    bool is_complete_ = false;
    bool is_shown_ = false;
};

} // namespace dicer::zarr
