#include "formats/zarr/array_writer.h"

#include <fcntl.h>

#include <atomic>
#include <mutex>

namespace dicer {
namespace {

// A stream has a whole slab of shards open; past this many they reopen their file for each write.
constexpr size_t most_open_files = 128;

File create_with_folders(const Path& path) {
    std::filesystem::create_directories(path.parent_path());
    return File::open_for_writing(path);
}

// Has the disk work beside the conversion, so that the final sync finds little left.
void start_writeback(const File& file) {
    sync_file_range(file.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

} // namespace

// Grows chunk by chunk under a temporary name; whoever writes last adds the index and renames it.
class Shard {
public:
    Shard(Path path, int64_t entries, int64_t expected, bool keeps_file)
        : path_(std::move(path)), index_(static_cast<size_t>(2 * entries), ~uint64_t{0}),
          unplaced_(expected), unwritten_(expected), keeps_file_(keeps_file) {}

    int64_t place(int64_t entry, int64_t size) {
        --unplaced_;
        if (size > 0) {
            index_[2 * entry] = static_cast<uint64_t>(end_);
            index_[2 * entry + 1] = static_cast<uint64_t>(size);
        }
        return std::exchange(end_, end_ + size);
    }

    bool is_placed() const { return unplaced_ == 0; }

    void write(int64_t offset, ConstBytes bytes) {
        if (!bytes.empty() && keeps_file_) {
            kept_file().write_at(offset, bytes);
        } else if (!bytes.empty()) {
            File file = create_with_folders(working_name());
            file.write_at(offset, bytes);
            file.close();
        }
        if (--unwritten_ == 0) {
            complete();
        }
    }

    void complete() {
        File& file = kept_file();
        const ConstBytes index = std::as_bytes(std::span(index_));
        const std::array checksum{crc32c(index)};
        file.write_at(end_, index);
        file.write_at(end_ + std::ssize(index), std::as_bytes(std::span(checksum)));
        start_writeback(file);
        file.close();
        std::filesystem::rename(working_name(), path_);
    }

private:
    Path working_name() const { return path_.string() + ".partial"; }

    File& kept_file() {
        const std::scoped_lock lock(mutex_);
        if (!file_) {
            file_ = create_with_folders(working_name());
        }
        return *file_;
    }

    Path path_;
    std::vector<uint64_t> index_;
    int64_t end_ = 0;
    int64_t unplaced_;
    std::atomic<int64_t> unwritten_;
    bool keeps_file_;
    std::mutex mutex_;
    std::optional<File> file_;
};

ArrayWriter::ArrayWriter(Path folder, Grid grid, Shape shape, bool is_tuple)
    : folder_(std::move(folder)), grid_(std::move(grid)), shape_(std::move(shape)),
      is_tuple_(is_tuple) {
    std::filesystem::create_directories(folder_);
}

Path ArrayWriter::path_of(const Shape& index) const {
    return folder_ / "c" / (to_text(index, "/") + (is_tuple_ ? "/0" : ""));
}

Sink::Write ArrayWriter::place(const Box& box, ConstBytes encoded) {
    const Shape chunk = block_index(box.origin, grid_.chunk);
    stored_chunks_ += encoded.empty() ? 0 : 1;
    if (grid_.shard.empty() && encoded.empty()) {
        return nullptr;
    }
    if (grid_.shard.empty()) {
        return [this, chunk](ConstBytes bytes) {
            File file = create_with_folders(path_of(chunk));
            file.write(bytes);
            start_writeback(file);
            file.close();
        };
    }
    const Shape per_shard = grid_shape(grid_.shard, grid_.chunk);
    const Shape index = block_index(chunk, per_shard);
    std::shared_ptr<Shard>& open = open_[index];
    if (!open) {
        const Box extent{scaled(index, grid_.shard), grid_.shard};
        const int64_t expected = blocks_in(intersection(extent, whole(shape_)), grid_.chunk).size();
        open = std::make_shared<Shard>(path_of(index), element_count(per_shard), expected,
                                       open_.size() <= most_open_files);
    }
    const std::shared_ptr<Shard> shard = open;
    const Layout entries{0, per_shard, Shape(index.size(), 0), packed_strides(per_shard, 1)};
    const int64_t offset = shard->place(offset_of(chunk, entries), std::ssize(encoded));
    if (shard->is_placed()) {
        open_.erase(index);
    }
    return [shard, offset](ConstBytes bytes) { shard->write(offset, bytes); };
}

void ArrayWriter::finish() {
    for (const auto& [index, shard] : open_) {
        shard->complete();
    }
    open_.clear();
}

} // namespace dicer
