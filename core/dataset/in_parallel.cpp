#include "core/dataset/in_parallel.h"

#include "core/verify/window.h"

#include <atomic>
#include <exception>
#include <mutex>

namespace dicer {

void visit_in_parallel(size_t count, int threads, const std::function<void(size_t)>& visit) {
    if (threads == 1) {
        for (size_t n = 0; n < count; ++n) {
            visit(n);
        }
        return;
    }
    std::mutex mutex;
    std::atomic<size_t> failed_at = count;
    std::exception_ptr error;
    share_out(static_cast<int64_t>(count), threads, [&] {
        return [&](int64_t number) {
            const auto n = static_cast<size_t>(number);
            try {
                if (n < failed_at) {
                    visit(n);
                }
            } catch (...) {
                const std::scoped_lock lock(mutex);
                error = n < failed_at ? std::current_exception() : error;
                failed_at = std::min<size_t>(failed_at, n);
            }
        };
    });
    if (error) {
        std::rethrow_exception(error);
    }
}

} // namespace dicer
