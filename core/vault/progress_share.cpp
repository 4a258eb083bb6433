#include "core/vault/progress_share.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace dicer {

void ProgressShare::reach(int64_t bytes) {
    bytes = std::clamp(bytes, shown_, bytes_);
    run_.done += bytes - std::exchange(shown_, bytes);
}

std::jthread ProgressShare::follow(const Progress& own) {
    return std::jthread([this, &own](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        while (!never.wait_for(lock, stop, std::chrono::milliseconds(100),
                               [&] { return stop.stop_requested(); })) {
            const auto total = static_cast<double>(std::max<int64_t>(own.total, 1));
            reach(static_cast<int64_t>(static_cast<double>(bytes_) *
                                       std::min(1.0, static_cast<double>(own.done) / total)));
        }
    });
}

} // namespace dicer
