#include "formats/zarr/array_writer.h"

#include "core/array/scalars.h"
#include "core/codec/checksum.h"
#include "core/layout/tiling.h"
#include "core/layout/view.h"
#include "core/pipeline/share.h"
#include "core/system/buffer.h"
#include "core/system/resources.h"

#include <atomic>
#include <mutex>

namespace dicer::zarr {

// Grows chunk by chunk; whoever writes last adds the index.
class ArrayWriter::Shard {
public:
    Shard(std::unique_ptr<Upload> upload, int64_t entries, int64_t expected)
        : upload_(std::move(upload)), index_(static_cast<size_t>(2 * entries), ~uint64_t{0}),
          unplaced_(expected), unwritten_(expected) {}

    int64_t place(int64_t entry, int64_t size) {
        --unplaced_;
        if (size > 0) {
            index_[2 * entry] = static_cast<uint64_t>(end_);
            index_[2 * entry + 1] = static_cast<uint64_t>(size);
        }
        return std::exchange(end_, end_ + size);
    }

    bool is_placed() const { return unplaced_ == 0; }

    // Returns whether that completed the shard.
    bool write(int64_t offset, ConstBytes bytes) {
        if (!bytes.empty()) {
            upload_->write_at(offset, bytes);
        }
        if (--unwritten_ > 0) {
            return false;
        }
        complete();
        return true;
    }

    void complete() {
        const ConstBytes index = std::as_bytes(std::span(index_));
        const std::array checksum{crc32c_of(index)};
        upload_->write_at(end_, index);
        upload_->write_at(end_ + std::ssize(index), std::as_bytes(std::span(checksum)));
        upload_->finish();
    }

private:
    std::unique_ptr<Upload> upload_;
    std::vector<uint64_t> index_;
    int64_t end_ = 0;
    int64_t unplaced_;
    std::atomic<int64_t> unwritten_;
};

std::string ArrayWriter::key_of(const Shape& index) const {
    return join_keys(place_.key, to_text(index, "/") + (place_.is_tuple ? "/0" : ""));
}

// A crash under --no-sync, or a broken copy, can leave a file short.
bool ArrayWriter::is_stored(const Shape& index) const {
    const auto file = place_.store->open(key_of(index));
    if (!file || place_.grid.shard.empty()) {
        return file && file->size > 0;
    }
    const int64_t table = 16 * element_count(grid_shape(place_.grid.shard, place_.grid.chunk));
    if (file->size < table + 4) {
        return false;
    }
    Buffer buffer;
    const Bytes end = buffer.reserve(table + 4);
    file->read_at(file->size - table - 4, end);
    return crc32c_of(end.first(table)) == load<uint32_t>(&end[table]);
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

Sink::Write ArrayWriter::place_in_shard(const Box& box, int64_t size) {
    const Grid& grid = place_.grid;
    const Shape chunk = block_index(box.origin, grid.chunk);
    const Shape per_shard = grid_shape(grid.shard, grid.chunk);
    const Shape index = block_index(chunk, per_shard);
    const Box extent{scaled(index, grid.shard), grid.shard};
    std::shared_ptr<Shard>& open = open_[index];
    if (!open) {
        open = std::make_shared<Shard>(
            place_.store->create(key_of(index)), element_count(per_shard),
            blocks_in(intersection(extent, whole(place_.shape)), grid.chunk).size());
    }
    const std::shared_ptr<Shard> shard = open;
    const Layout entries{0, per_shard, Shape(index.size(), 0), packed_strides(per_shard, 1)};
    const int64_t offset = shard->place(offset_of(chunk, entries), size);
    if (shard->is_placed()) {
        open_.erase(index);
    }
    return [this, shard, offset, corner = extent.origin](ConstBytes bytes) {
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
    if (!place_.grid.shard.empty()) {
        return place_in_shard(box, std::ssize(encoded));
    }
    return [this, corner = box.origin](ConstBytes bytes) {
        if (!bytes.empty()) {
            place_.store->put(key_of(block_index(corner, place_.grid.chunk)), bytes);
        }
        if (place_.on_file) {
            place_.on_file(corner);
        }
    };
}

void ArrayWriter::finish() {
    for (const auto& [index, shard] : open_) {
        shard->complete();
    }
    open_.clear();
    place_.store->flush();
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
                 place_.store->name(key_of(index)));
        }
    }
    return count;
}

} // namespace dicer::zarr
