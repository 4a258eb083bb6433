#include "formats/raw/backlog.h"

#include "core/system/buffer.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace dicer::raw {
namespace {

constexpr int64_t most_backlog_bytes = 256 * MiB;
constexpr int64_t share_of_memory = 4;
// A converter that has not read for so long is busy with something else.
constexpr std::chrono::milliseconds absence{5};
constexpr std::chrono::microseconds refill_pause{250};

class Backlog {
public:
    Backlog(StreamInput input, int64_t most_bytes)
        : input_(std::move(input)), ring_(buffer_.reserve(most_bytes)),
          thread_([this] { stand_in(); }) {}
    Backlog(const Backlog&) = delete;
    Backlog& operator=(const Backlog&) = delete;
    ~Backlog() { close(); }

    size_t read(Bytes out) {
        std::unique_lock lock(mutex_);
        size_t done = 0;
        while (done < out.size() && size_ > 0) {
            const ConstBytes oldest = take(std::ssize(out.subspan(done)));
            copy_bytes(oldest, out.subspan(done));
            done += oldest.size();
        }
        if (done == out.size()) {
            return done;
        }
        if (error_) {
            std::rethrow_exception(error_);
        }
        absent_from_ = std::chrono::steady_clock::time_point::max();
        lock.unlock();
        done += input_.read(out.subspan(done));
        lock.lock();
        absent_from_ = std::chrono::steady_clock::now() + absence;
        return done;
    }

    int64_t waiting() {
        const std::scoped_lock lock(mutex_);
        return size_ + input_.waiting();
    }

    // Nothing more is read ahead, and what was becomes leftover bytes.
    void keep_held() {
        close();
        while (size_ > 0) {
            input_.keep(take(size_));
        }
    }

private:
    void close() {
        const std::scoped_lock lock(mutex_);
        is_closed_ = true;
        closed_.notify_all();
    }

    ConstBytes take(int64_t most) {
        const int64_t count = std::min({most, size_, std::ssize(ring_) - start_});
        const ConstBytes oldest = ring_.subspan(start_, count);
        size_ -= count;
        start_ = size_ == 0 ? 0 : (start_ + count) % std::ssize(ring_); // to touch few pages
        return oldest;
    }

    // Without a wait. Returns whether anything came.
    bool top_up() {
        const int64_t end = (start_ + size_) % std::ssize(ring_);
        const int64_t count =
            std::min({input_.waiting(), std::ssize(ring_) - size_, std::ssize(ring_) - end});
        size_ += count > 0 ? static_cast<int64_t>(input_.read(ring_.subspan(end, count))) : 0;
        return count > 0;
    }

    void stand_in() {
        std::unique_lock lock(mutex_);
        try {
            while (!is_closed_ && !input_.intake->is_stopped()) {
                const bool is_needed = std::chrono::steady_clock::now() >= absent_from_;
                closed_.wait_for(lock, is_needed && top_up() ? refill_pause : absence);
            }
        } catch (const std::exception&) {
            error_ = std::current_exception();
        }
    }

    StreamInput input_;
    Buffer buffer_;
    Bytes ring_;

    std::mutex mutex_;
    std::condition_variable closed_;
    int64_t start_ = 0;
    int64_t size_ = 0;
    // Not before the first read, as a conversion that is refused must leave the pipe alone.
    std::chrono::steady_clock::time_point absent_from_ =
        std::chrono::steady_clock::time_point::max();
    bool is_closed_ = false;
    std::exception_ptr error_;
    std::jthread thread_;
};

} // namespace

StreamInput with_backlog(StreamInput input, int64_t memory) {
    const int64_t most_bytes = std::clamp(memory / share_of_memory, MiB, most_backlog_bytes);
    const auto backlog = std::make_shared<Backlog>(input, most_bytes);
    input.read = [backlog](Bytes out) { return backlog->read(out); };
    input.waiting = [backlog] { return backlog->waiting(); };
    input.keep_held = [backlog] { backlog->keep_held(); };
    input.keep_rest = [backlog, keep_rest = input.keep_rest] {
        backlog->keep_held();
        keep_rest();
    };
    input.held_bytes = most_bytes;
    return input;
}

} // namespace dicer::raw
