// Work on many files or arrays at once, whose outcome is that of doing it in turn.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace dicer {

// Runs `visit` for each number on all threads, and raises the error of the lowest that has one.
void visit_in_parallel(size_t count, int threads, const std::function<void(size_t)>& visit);

// Runs `make(n)` on all threads, and `take(n, result)` in order on this one. Few results wait.
template <class Make, class Take>
void make_in_parallel(size_t count, int threads, const Make& make, const Take& take) {
    constexpr size_t results_per_thread = 32;
    const size_t batch = threads == 1 ? 1 : results_per_thread * static_cast<size_t>(threads);
    for (size_t first = 0; first < count; first += batch) {
        std::vector<std::optional<decltype(make(first))>> results(std::min(batch, count - first));
        visit_in_parallel(results.size(), threads,
                          [&](size_t n) { results[n].emplace(make(first + n)); });
        for (size_t n = 0; n < results.size(); ++n) {
            take(first + n, std::move(*results[n]));
        }
    }
}

} // namespace dicer
