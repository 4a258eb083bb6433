#include "formats/zarr/array_writer.h"

#include "core/layout/tiling.h"
#include "core/layout/view.h"
#include "core/pipeline/share.h"
#include "core/system/resources.h"
#include "formats/zarr/array_trim.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace dicer::zarr {
namespace {

// At the end of a run, a reader's last look at a shard gets less patience.
constexpr std::chrono::seconds last_grace{1};
constexpr std::chrono::milliseconds settling_pause{50};

} // namespace

std::string key_of(const ArrayPlace& place, const Shape& index) {
    return join_keys(place.key, to_text(index, "/") + (place.is_tuple ? "/0" : ""));
}

// A crash under --no-sync, or a broken copy, can leave a file short.
bool ArrayWriter::is_stored(const Shape& index) const {
    const auto file = place_.store->open(key_of(place_, index));
    if (!file || place_.grid.shard.empty()) {
        return file && file->size > 0;
    }
    return ShardIndex::read(*file, place_.grid).has_value();
}

bool ArrayWriter::is_wanted(const Shape& index) const {
    const bool is_own = !place_.owns || place_.owns(scaled(index, file_shape(place_.grid)));
    return is_own && !(place_.keeps_files && is_stored(index));
}

void ArrayWriter::survey(const Box& box, int threads) {
    const Shape& file = file_shape(place_.grid);
    const Box present = intersection(box, whole(place_.shape));
    const Tiling files = blocks_in(present, file);
    surveyed_ = {block_index(present.origin, file), present.shape};
    for (size_t d = 0; d < file.size(); ++d) {
        surveyed_.shape[d] = ceil_div(present.end(d), file[d]) - surveyed_.origin[d];
    }
    wanted_.assign(static_cast<size_t>(files.size()), false);
    std::atomic<int64_t> next = 0;
    std::mutex mutex;
    run_on_threads(threads, [&] {
        for (int64_t n = next++; n < files.size(); n = next++) {
            if (is_wanted(block_index(files[n].origin, file))) {
                const std::scoped_lock lock(mutex);
                wanted_[n] = true;
            }
        }
    });
}

bool ArrayWriter::wants(const Box& box) const {
    if (!place_.owns && !place_.keeps_files) {
        return true;
    }
    const Shape& file = file_shape(place_.grid);
    const Shape strides = packed_strides(surveyed_.shape, 1);
    const int64_t first = offset_of(surveyed_.origin, strides);
    const Box surveyed{scaled(surveyed_.origin, file), scaled(surveyed_.shape, file)};
    const Tiling files = blocks_in(intersection(box, surveyed), file);
    int64_t n = 0;
    while (n < files.size() &&
           !wanted_[offset_of(block_index(files[n].origin, file), strides) - first]) {
        ++n;
    }
    return n < files.size();
}

// Under the lock.
std::shared_ptr<ShardWriter> ArrayWriter::shard_of(const Box& box) {
    const Grid& grid = place_.grid;
    const Shape index = block_index(box.origin, grid.shard);
    const Box extent{scaled(index, grid.shard), grid.shard};
    if (const auto open = open_.find(extent.origin); open != open_.end()) {
        return open->second;
    }
    auto shard = std::make_shared<ShardWriter>(
        *place_.store, key_of(place_, index), grid,
        blocks_in(intersection(extent, whole(place_.shape)), grid.chunk).size(), place_.chunk_room);
    open_[extent.origin] = shard;
    shows_only_whole_ = !shard->can_be_shown();
    if (!shows_only_whole_) {
        unsettled_[extent.origin] = shard;
    }
    return shard;
}

void ArrayWriter::tell_place(const Box& box, int64_t offset, int64_t size) const {
    if (place_.on_placed) {
        const std::string key = key_of(place_, block_index(box.origin, file_shape(place_.grid)));
        place_.on_placed({.file = place_.store->name(key), .offset = offset, .size = size});
    }
}

Sink::Write ArrayWriter::place_in_shard(const Box& box, int64_t size) {
    const Grid& grid = place_.grid;
    const Shape corner = scaled(block_index(box.origin, grid.shard), grid.shard);
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<ShardWriter> shard = shard_of(box);
    const int64_t offset = shard->place(block_index(box.origin, grid.chunk), size);
    tell_place(box, offset, size);
    if (shard->is_placed()) {
        open_.erase(corner);
    }
    return [this, shard, offset, corner](ConstBytes bytes) {
        if (shard->write(offset, bytes) && place_.on_file) {
            place_.on_file(corner);
        }
    };
}

Sink::Write ArrayWriter::place(const Box& box, ConstBytes encoded) {
    if (!wants(box)) {
        return nullptr;
    }
    stored_chunks_ += encoded.empty() ? 0 : 1;
    if (place_.growing_axis) {
        frames_placed_ = std::max(frames_placed_, box.end(*place_.growing_axis));
    }
    if (!place_.grid.shard.empty()) {
        return place_in_shard(box, std::ssize(encoded));
    }
    tell_place(box, 0, std::ssize(encoded));
    return [this, corner = box.origin](ConstBytes bytes) {
        if (!bytes.empty()) {
            place_.store->put(key_of(place_, block_index(corner, place_.grid.chunk)), bytes);
        }
        if (place_.on_file) {
            place_.on_file(corner);
        }
    };
}

void ArrayWriter::draft(const Box& box, ConstBytes encoded) {
    const Shape chunk = block_index(box.origin, place_.grid.chunk);
    if (place_.grid.shard.empty()) {
        if (!encoded.empty()) {
            place_.store->put(key_of(place_, chunk), encoded);
        }
        return;
    }
    std::unique_lock lock(mutex_);
    const std::shared_ptr<ShardWriter> shard = shard_of(box);
    lock.unlock();
    if (shard->can_be_shown()) {
        shard->draft(chunk, encoded);
    }
}

void ArrayWriter::show_shards(int64_t frames) {
    std::unique_lock lock(mutex_);
    const Shards shards = unsettled_;
    lock.unlock();
    const size_t axis = place_.growing_axis.value_or(0);
    for (const auto& [corner, shard] : shards) {
        if (corner[axis] < frames) {
            shard->show(axis, ceil_div(frames - corner[axis], place_.grid.chunk[axis]));
        }
    }
}

// Returns whether none is left.
bool ArrayWriter::settle_shards(std::chrono::steady_clock::duration grace) {
    std::unique_lock lock(mutex_);
    const Shards shards = unsettled_;
    for (const auto& [corner, shard] : shards) {
        lock.unlock();
        const bool is_finished = shard->settle(grace);
        lock.lock();
        if (is_finished) {
            unsettled_.erase(corner);
        }
    }
    return unsettled_.empty();
}

int64_t ArrayWriter::show(int64_t frames) {
    settle_shards(ShardShowing::patience);
    show_shards(frames);
    const std::scoped_lock lock(mutex_);
    const int64_t depth = file_shape(place_.grid)[place_.growing_axis.value_or(0)];
    return shows_only_whole_ ? frames - frames % depth : frames;
}

void ArrayWriter::finish() {
    for (const auto& [corner, shard] : std::exchange(open_, {})) {
        shard->complete();
    }
    shows_only_whole_ = false;
    show_shards(frames_placed_);
    place_.store->flush();
}

void ArrayWriter::trim(int64_t frames) {
    if (place_.growing_axis && frames_placed_ > frames) {
        settle();
        stored_chunks_ -= trim_frames(place_, *place_.growing_axis, frames);
        frames_placed_ = frames;
    }
}

void ArrayWriter::settle() {
    while (!settle_shards(last_grace)) {
        std::this_thread::sleep_for(settling_pause);
    }
}

int64_t ArrayWriter::count_chunks() {
    if (!place_.keeps_files) {
        return stored_chunks_;
    }
    const Shape& file = file_shape(place_.grid);
    int64_t count = 0;
    for (const Box& box : blocks_in(whole(place_.shape), file)) {
        const Shape index = block_index(box.origin, file);
        if (place_.owns && !place_.owns(box.origin)) {
            continue;
        }
        if (is_stored(index)) {
            ++count;
        } else if (!place_.grid.shard.empty()) {
            fail("the shard {} is missing or cut short; run its --part again, or the conversion "
                 "with --resume "
                 "in place of --finish",
                 place_.store->name(key_of(place_, index)));
        }
    }
    return count;
}

} // namespace dicer::zarr
