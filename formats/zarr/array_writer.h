#pragma once

#include "core/pipeline/target.h"
#include "core/system/file.h"

#include <map>

namespace dicer {

class Shard;

// Stores the chunks of one array in a folder, in shards or one to a file.
class ArrayWriter {
public:
    // With `is_tuple`, each element is stored along one more axis, which every chunk spans.
    ArrayWriter(Path folder, Grid grid, Shape shape, bool is_tuple);

    // As `Sink::place`.
    Sink::Write place(const Box& box, ConstBytes encoded);

    // Completes the shards that a stream left open.
    void finish();

    int64_t stored_chunks() const { return stored_chunks_; }

private:
    Path path_of(const Shape& index) const;

    Path folder_;
    Grid grid_;
    Shape shape_;
    bool is_tuple_;
    std::map<Shape, std::shared_ptr<Shard>> open_;
    int64_t stored_chunks_ = 0;
};

} // namespace dicer
