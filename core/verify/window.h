#pragma once

#include "core/system/resources.h"
#include "core/verify/plain_array.h"

namespace dicer {

// Runs `make_work()(n)` for every n below `count`; each thread makes its own.
using MakeWork = std::function<std::function<void(int64_t)>()>;
void share_out(int64_t count, int threads, const MakeWork& make_work);

// The same for work that reads remote arrays, which is fetched ahead with the memory that `threads`
// of `thread_use` bytes leave. Each thread that looks ahead makes its own `announce`.
using Announce = std::function<void(int64_t n, Wishes& wishes)>;
void share_out_ahead(int64_t count, const Resources& resources, int64_t thread_use,
                     const std::function<Announce()>& make_announce, const MakeWork& make_work);

// `tile` doubled along the last axes until it holds about `elements`.
Shape lengthened(Shape tile, const Shape& shape, int64_t elements);

// The memory that one thread needs to read `array` in boxes of `tile`.
int64_t reading_bytes(const PlainArray& array, const Shape& tile);

// How many threads fit if each takes `bytes`. Fails if none does.
int threads_within(const Resources& resources, int64_t bytes);

// Holds one box of an array at a time, decoded, so that it can be read in any order: in memory if
// that leaves `reserved` bytes free, and otherwise in a temporary file.
class Window {
public:
    // It will be read in boxes like `wanted`.
    Window(PlainArray array, const Shape& shape, const Shape& wanted, Resources resources,
           int64_t reserved);

    // The result has the whole array's coordinates. Only `box` may be read, while this lives.
    PlainArray load(const Box& box) const;
    // Those that it was given, with what it holds counted as in use.
    const Resources& resources_left() const { return resources_; }

private:
    // Visits the stored cells that meet `wanted`, of those that `box` was loaded into.
    void for_each_cell(const Box& box, const Box& wanted,
                       const std::function<void(const Box& cell, int64_t offset)>& visit) const;

    PlainArray array_;
    Shape tile_; // decoded at a time
    Shape cell_; // stored in one piece: what a tile and a wanted box have in common
    Resources resources_;
    bool is_in_memory_ = false;
    std::shared_ptr<const File> file_;
};

} // namespace dicer
