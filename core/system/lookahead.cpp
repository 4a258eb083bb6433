#include "core/system/lookahead.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

namespace dicer {

struct WalkerState {
    int64_t announced = 0;
    bool is_stalled = false; // its window is full
    bool has_ended = false;
};

struct WantedRange {
    std::shared_ptr<FarObject> object;
    int64_t offset = 0;
    int64_t end = 0;
    int64_t until = 0; // the end of the last turn that takes it
};

namespace {

// What even the smallest fetch is taken to hold: its request, and its object's first bytes.
constexpr int64_t least_fetch_bytes = 48 * KiB;
// Many requests of this size arrive sooner than a few larger ones.
constexpr int64_t most_request_bytes = 2 * MiB;
constexpr size_t most_gathered_ranges = 4096;
constexpr auto longest_gathering = std::chrono::milliseconds(10);

struct WalkIsOver {};

// Joins those that are near each other, up to `most` bytes, and puts the most urgent first.
std::vector<WantedRange> joined_ranges(std::vector<WantedRange> ranges, int64_t most) {
    std::ranges::sort(ranges, {}, [](const WantedRange& range) {
        return std::pair(reinterpret_cast<uintptr_t>(range.object.get()), range.offset);
    });
    std::vector<WantedRange> joined;
    for (WantedRange& range : ranges) {
        WantedRange* last = joined.empty() ? nullptr : &joined.back();
        if (last != nullptr && last->object == range.object &&
            range.offset - last->end <= joined_gap_bytes && range.end - last->offset <= most) {
            last->end = std::max(last->end, range.end);
            last->until = std::max(last->until, range.until);
        } else {
            joined.push_back(std::move(range));
        }
    }
    std::ranges::stable_sort(joined, {}, &WantedRange::until);
    return joined;
}

} // namespace

struct Lookahead::Shared {
    Walk walk;
    std::mutex mutex;
    std::condition_variable changed;
    WalkerState indexes;
    WalkerState contents;
    int64_t begun = 0;                   // the end of the furthest turn that a reader has begun
    int64_t passed = 0;                  // all turns before this are over
    std::map<int64_t, int64_t> finished; // the starts and ends of later ones that are over too
    bool is_closing = false;

    void finish_turn(int64_t start, int64_t end) {
        const std::scoped_lock lock(mutex);
        finished[start] = end;
        for (auto next = finished.begin(); next != finished.end() && next->first <= passed;
             next = finished.erase(next)) {
            passed = std::max(passed, next->second);
        }
        changed.notify_all();
    }
};

class Lookahead::Walker : public Wishes {
public:
    Walker(Shared& shared, WalkerState& state, int64_t window)
        : shared_(shared), state_(state), largest_(window / 4), room_(window - largest_) {}

    void run() {
        try {
            shared_.walk(*this);
            send_gathered();
        } catch (...) {
            gathered_.clear();
        }
        std::unique_lock lock(shared_.mutex);
        state_.has_ended = true;
        shared_.changed.notify_all();
        shared_.changed.wait(lock, [&] { return shared_.is_closing; }); // it holds the last bytes
    }

    bool is_for_indexes() const override { return &state_ == &shared_.indexes; }

    void range(const std::shared_ptr<FarObject>& object, int64_t offset, int64_t size) override {
        if (!object || offset < 0 || size > max_array_bytes - offset) {
            return;
        }
        for (const int64_t end = offset + size; offset < end; offset += request_bytes()) {
            const int64_t part = std::min(end - offset, request_bytes());
            if (gathered_.empty()) {
                gathering_since_ = std::chrono::steady_clock::now();
            }
            gathered_.push_back({object, offset, offset + part, turn_end_});
            gathered_bytes_ += part;
            if (gathered_bytes_ >= largest_ || gathered_.size() >= most_gathered_ranges) {
                send_gathered();
            }
        }
    }

    void object(int64_t bytes, const Open& open) override {
        if (const auto fetch = open(std::min(bytes, largest_))) {
            hold(fetch, nullptr, turn_end_);
            make_room();
        }
    }

    void turn(int64_t length, const std::function<void()>& announce) override {
        turn_start_ = turn_end_;
        turn_end_ += length;
        if (is_still_to_come()) {
            announce();
        }
        turn_start_ = turn_end_;
        if (gathered_.empty() ||
            std::chrono::steady_clock::now() - gathering_since_ > longest_gathering) {
            send_gathered();
        }
    }

private:
    struct Held {
        std::shared_ptr<Fetch> fetch;
        std::shared_ptr<FarObject> object; // which readers find again only while it is held
        int64_t until = 0;
        int64_t bytes = 0;
    };

    int64_t request_bytes() const { return std::min(largest_ / 4, most_request_bytes); }

    bool is_still_to_come() {
        std::unique_lock lock(shared_.mutex);
        const WalkerState& first = shared_.indexes;
        shared_.changed.wait(lock, [&] {
            return is_for_indexes() || first.announced >= turn_end_ || first.is_stalled ||
                   first.has_ended || shared_.is_closing;
        });
        if (shared_.is_closing) {
            throw WalkIsOver{};
        }
        return turn_end_ > shared_.passed;
    }

    void send_gathered() {
        gathered_bytes_ = 0;
        for (const WantedRange& range :
             joined_ranges(std::exchange(gathered_, {}), request_bytes())) {
            if (range.until <= passed()) {
                continue;
            }
            for (const auto& fetch :
                 range.object->fetch_ahead(range.offset, range.end - range.offset)) {
                hold(fetch, range.object, range.until);
            }
            make_room();
        }
        const std::scoped_lock lock(shared_.mutex);
        state_.announced = turn_start_;
        shared_.changed.notify_all();
    }

    int64_t passed() const {
        const std::scoped_lock lock(shared_.mutex);
        return shared_.passed;
    }

    void hold(const std::shared_ptr<Fetch>& fetch, const std::shared_ptr<FarObject>& object,
              int64_t until) {
        Held& held = held_[fetch.get()];
        if (!held.fetch) {
            held = {fetch, object, until, std::max(fetch->bytes(), least_fetch_bytes)};
            held_bytes_ += held.bytes;
        }
        held.until = std::max(held.until, until);
    }

    template <class Test> void let_go_if(const Test& is_spent) {
        std::erase_if(held_, [&](const auto& entry) {
            const bool goes = is_spent(entry.second);
            held_bytes_ -= goes ? entry.second.bytes : 0;
            return goes;
        });
    }

    // What is spent stays until its room is needed, since a later turn may take it again.
    void make_room() {
        while (held_bytes_ > room_) {
            std::unique_lock lock(shared_.mutex);
            const int64_t over = shared_.passed;
            const int64_t begun = shared_.begun;
            // One turn may take more than the window, and then what it has read must make way.
            const bool is_overtaken = begun > state_.announced;
            lock.unlock();
            let_go_if([&](const Held& held) {
                return held.until <= over ||
                       (is_overtaken && held.until <= begun && held.fetch->was_read());
            });
            lock.lock();
            if (shared_.is_closing) {
                throw WalkIsOver{};
            }
            if (std::exchange(state_.is_stalled, held_bytes_ > room_) != (held_bytes_ > room_)) {
                shared_.changed.notify_all();
            }
            const auto has_moved_on = [&] {
                return !state_.is_stalled || shared_.passed != over || shared_.begun != begun ||
                       shared_.is_closing;
            };
            if (is_overtaken) {
                shared_.changed.wait_for(lock, std::chrono::milliseconds(1), has_moved_on);
            } else {
                shared_.changed.wait(lock, has_moved_on);
            }
        }
    }

    Shared& shared_;
    WalkerState& state_;
    int64_t largest_; // of one fetch, by which the room may be exceeded
    int64_t room_;
    int64_t turn_start_ = 0;
    int64_t turn_end_ = 0;
    std::vector<WantedRange> gathered_;
    int64_t gathered_bytes_ = 0;
    std::chrono::steady_clock::time_point gathering_since_;
    std::map<const Fetch*, Held> held_;
    int64_t held_bytes_ = 0;
};

Lookahead::Lookahead(Walk walk, int64_t spare_bytes) {
    if (!walk) {
        return;
    }
    shared_ = std::make_unique<Shared>();
    shared_->walk = std::move(walk);
    const int64_t window =
        least_window_bytes + std::clamp<int64_t>(spare_bytes, 0, most_spare_window_bytes);
    const int64_t for_indexes = std::min(window / 4, 4 * MiB);
    walkers_.emplace_back(
        [&shared = *shared_, for_indexes] { Walker(shared, shared.indexes, for_indexes).run(); });
    walkers_.emplace_back([&shared = *shared_, rest = window - for_indexes] {
        Walker(shared, shared.contents, rest).run();
    });
}

Lookahead::~Lookahead() {
    if (shared_) {
        const std::scoped_lock lock(shared_->mutex);
        shared_->is_closing = true;
        shared_->changed.notify_all();
    }
}

void Lookahead::in_turn(int64_t start, int64_t length, const std::function<void()>& read) {
    if (!shared_) {
        return read();
    }
    const int64_t end = start + length;
    {
        // Without this wait, a reader would ask for bytes that are about to be asked for again.
        std::unique_lock lock(shared_->mutex);
        const WalkerState& walker = shared_->contents;
        shared_->changed.wait(lock, [&] {
            return walker.announced >= end || walker.has_ended ||
                   (walker.is_stalled && shared_->passed >= start);
        });
        shared_->begun = std::max(shared_->begun, end);
        shared_->changed.notify_all();
    }
    try {
        read();
    } catch (...) {
        shared_->finish_turn(start, end);
        throw;
    }
    shared_->finish_turn(start, end);
}

} // namespace dicer
