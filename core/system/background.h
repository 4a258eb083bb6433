#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace dicer {

// Threads for tasks that mostly wait, such as uploads. They start when there is work. After a
// failure, the tasks that are left are dropped, and every call raises it.
class Background {
public:
    explicit Background(int threads) : most_threads_(static_cast<size_t>(threads)) {}
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    ~Background();

    // Waits while as many tasks are queued as there are threads.
    void add(std::function<void()> task);
    // For the tasks that were added before.
    void wait();

private:
    void work();

    size_t most_threads_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::pair<size_t, std::function<void()>>> queue_;
    std::vector<size_t> unfinished_; // the tasks' numbers, in ascending order
    size_t added_ = 0;
    bool is_closing_ = false;
    std::exception_ptr error_;
    std::vector<std::jthread> threads_;
};

} // namespace dicer
