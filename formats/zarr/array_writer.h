#pragma once

#include "core/pipeline/target.h"
#include "core/store/store.h"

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
};

// Stores the chunks of one array, in shards or one to a file.
class ArrayWriter {
public:
    explicit ArrayWriter(ArrayPlace place) : place_(std::move(place)) {}

    // As in `Sink`.
    void survey(const Box& box, int threads);
    bool wants(const Box& box) const;
    Sink::Write place(const Box& box, ConstBytes encoded);
    // Completes the shards that a stream left open.
    void finish();

    // The number of chunk files that are this process's own. Fails if a shard is missing.
    int64_t count_chunks();

private:
    class Shard;

    std::string key_of(const Shape& index) const;
    bool is_stored(const Shape& index) const;
    bool is_wanted(const Shape& index) const;
    Sink::Write place_in_shard(const Box& box, int64_t size);

    ArrayPlace place_;
    std::map<Shape, std::shared_ptr<Shard>> open_;
    int64_t stored_chunks_ = 0;
    Box surveyed_;             // in the grid of files
    std::vector<bool> wanted_; // for each of those, in C order
};

} // namespace dicer::zarr
