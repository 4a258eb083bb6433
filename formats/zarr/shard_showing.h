#pragma once

#include "formats/zarr/shard_index.h"

#include <chrono>
#include <deque>

namespace dicer::zarr {

// Shows a shard before it is whole. A reader fetches the index and then the chunks, and the file
// may be replaced in between; so the chunks lie where they will lie in the end, and the drafts and
// the index lie past all the room that those can take, after a hole. For one thread.
class ShardShowing {
public:
    // How long what an index names stays in place after the next has been shown.
    static constexpr std::chrono::seconds patience{5};

    // The shard has at most so many chunks, of at most `chunk_room` bytes.
    ShardShowing(GrowingUpload& upload, int64_t chunks, int64_t chunk_room);

    // It takes the place of that chunk in the next `show`.
    void draft(const Shape& chunk, ConstBytes bytes);
    void show(ShardIndex index);
    std::chrono::steady_clock::time_point last_shown() const { return last_shown_; }

private:
    struct Place {
        int64_t start = 0;
        int64_t shift = 0;

        int64_t offset() const { return start + shift; }
    };
    struct Draft {
        Shape chunk;
        Place place;
        int64_t size = 0;
    };
    struct Vacancy {
        Place place;
        std::chrono::steady_clock::time_point from;
    };

    GrowingUpload& upload_;
    int64_t chunk_room_;
    int64_t index_offset_;
    std::vector<Draft> next_;
    std::vector<Draft> shown_;
    std::deque<Vacancy> vacancies_; // the earliest first
    std::chrono::steady_clock::time_point last_shown_;
};

} // namespace dicer::zarr
