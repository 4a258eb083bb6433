// Fetches remote bytes before the threads that read them get there, within a window of memory.
//
// The reading is a row of turns, each with a length. Two threads walk that row ahead of the readers
// and ask a scout what each turn takes. The first fetches only what tells where the contents lie,
// such as a shard's index, so the second seldom waits for the server.
#pragma once

#include "core/system/far_object.h"
#include "core/system/scout.h"

#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace dicer {

// Connections and their buffers, remote headers, and the least window.
inline constexpr int64_t remote_bytes = 24 * MiB;
inline constexpr int64_t least_window_bytes = 4 * MiB;
// Enough for 2 GB/s from a server that takes 30 ms to answer.
inline constexpr int64_t most_spare_window_bytes = 80 * MiB;
// Bytes that nobody wants are fetched if that joins two ranges and there are at most this many.
inline constexpr int64_t joined_gap_bytes = 32 * KiB;

// Takes what a scout names. Its calls wait while the window is full.
class Wishes {
public:
    using Open = std::function<std::shared_ptr<Fetch>(int64_t bytes)>;

    virtual ~Wishes() = default;

    // If so, a scout names only what leads to the contents, and should not wait for the server.
    virtual bool is_for_indexes() const = 0;
    // Does nothing if there is no object.
    virtual void range(const std::shared_ptr<FarObject>& object, int64_t offset, int64_t size) = 0;
    // `open` starts to open an object with up to that many of its bytes.
    virtual void object(int64_t bytes, const Open& open) = 0;
    // For the walk: `announce` names what the next turn takes, unless that is over already.
    virtual void turn(int64_t length, const std::function<void()>& announce) = 0;
};

class Lookahead {
public:
    // Goes through all the turns. If it fails, the readers do without it, and meet the fault
    // themselves.
    using Walk = std::function<void(Wishes& wishes)>;

    // Does nothing if there is no `walk`. The window is `spare_bytes` more than the least.
    Lookahead(Walk walk, int64_t spare_bytes);
    Lookahead(const Lookahead&) = delete;
    Lookahead& operator=(const Lookahead&) = delete;
    ~Lookahead();

    // Runs `read` for the turn that begins at `start`, once that has been announced. Any thread may
    // call it, and no earlier turn may be left out.
    void in_turn(int64_t start, int64_t length, const std::function<void()>& read);

private:
    struct Shared;
    class Walker;

    std::unique_ptr<Shared> shared_;
    std::vector<std::jthread> walkers_;
};

} // namespace dicer
