#pragma once

#include "core/dataset/output.h"
#include "core/pipeline/target.h"
#include "core/store/store.h"
#include "formats/zarr/shard_writer.h"

#include <map>
#include <mutex>

namespace dicer::zarr {

// Where and how one array is stored.
struct ArrayPlace {
    std::shared_ptr<const Store> store;
    std::string key; // of its chunk files, less their numbers
    Grid grid;
    Shape shape;
    bool is_tuple = false; // each element is stored along one more axis, which every chunk spans
    // If set, says whether the file with this corner is for this process to write.
    std::function<bool(const Shape& corner)> owns;
    bool keeps_files = false; // that are there already
    // If set, hears of each file that is finished or left out as all fill, on any thread.
    std::function<void(const Shape& corner)> on_file;
    std::function<void(const ChunkPlace&)> on_placed; // as in `WorkingPlace`
    std::optional<size_t> growing_axis;
    // Set if frames are shown as they come: the most bytes that a chunk is stored in.
    std::optional<int64_t> chunk_room;
};

// Of the file at this position in the grid of files.
std::string key_of(const ArrayPlace& place, const Shape& index);

// Stores the chunks of one array, in shards or one to a file.
class ArrayWriter {
public:
    explicit ArrayWriter(ArrayPlace place) : place_(std::move(place)) {}

    // As in `Sink`.
    void survey(const Box& box, int threads);
    bool wants(const Box& box) const;
    Sink::Write place(const Box& box, ConstBytes encoded);
    void draft(const Box& box, ConstBytes encoded);
    // Returns how many of these frames a reader can now read.
    int64_t show(int64_t frames);

    // Completes the shards that a stream left open. All that was placed can then be read.
    void finish();
    // Then removes what was placed past so many frames.
    void trim(int64_t frames);
    // Last of all, gives the shards that were shown unfinished their final form.
    void settle();

    // The number of chunk files that are this process's own. Fails if a shard is missing.
    int64_t count_chunks();

private:
    bool is_stored(const Shape& index) const;
    bool is_wanted(const Shape& index) const;
    std::shared_ptr<ShardWriter> shard_of(const Box& box);
    void tell_place(const Box& box, int64_t offset, int64_t size) const;
    Sink::Write place_in_shard(const Box& box, int64_t size);
    void show_shards(int64_t frames);
    bool settle_shards(std::chrono::steady_clock::duration grace);

    using Shards = std::map<Shape, std::shared_ptr<ShardWriter>>; // by their corners

    ArrayPlace place_;
    std::mutex mutex_; // for the next three
    Shards open_;      // that chunks are yet to be placed in
    Shards unsettled_; // that can be shown, and are not known to be finished
    bool shows_only_whole_ = false;
    int64_t frames_placed_ = 0;
    int64_t stored_chunks_ = 0;
    Box surveyed_;             // in the grid of files
    std::vector<bool> wanted_; // for each of those, in C order
};

} // namespace dicer::zarr
