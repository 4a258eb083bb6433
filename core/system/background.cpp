#include "core/system/background.h"
#include <algorithm>
#include <utility>

namespace dicer {

Background::~Background() {
    {
        const std::scoped_lock lock(mutex_);
        is_closing_ = true;
    }
    changed_.notify_all();
    threads_.clear();
}

void Background::add(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return error_ || queue_.size() < most_threads_; });
    if (error_) {
        std::rethrow_exception(error_);
    }
    unfinished_.push_back(added_);
    queue_.emplace_back(added_++, std::move(task));
    if (threads_.size() < std::min(most_threads_, unfinished_.size())) {
        threads_.emplace_back([this] { work(); });
    }
    changed_.notify_all();
}

void Background::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&, count = added_] {
        return error_ || unfinished_.empty() || unfinished_[0] >= count;
    });
    if (error_) {
        std::rethrow_exception(error_);
    }
}

void Background::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return is_closing_ || error_ || !queue_.empty(); });
        if (is_closing_ || error_) {
            return;
        }
        auto [number, task] = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        changed_.notify_all();
        std::exception_ptr error;
        try {
            std::exchange(task, nullptr)();
        } catch (...) {
            error = std::current_exception();
        }
        lock.lock();
        error_ = error_ ? error_ : error;
        std::erase(unfinished_, number);
        changed_.notify_all();
    }
}

} // namespace dicer
