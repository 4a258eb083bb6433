// Small fields of a plate cannot keep several threads busy, so several are worked on at once.
#pragma once

#include "core/dataset/context.h"
#include "core/dataset/in_parallel.h"
#include "core/system/buffer.h"
#include "core/verify/level_check.h"

#include <atomic>
#include <memory>
#include <optional>

namespace dicer {

struct FieldWorkers {
    int count = 1;
    int threads = 1; // of each
    // Set while each has one thread, whose freed memory then serves its next field.
    std::shared_ptr<ReusingMemory> reusing;
};

// For so many fields of up to `field_bytes`, if memory were no limit.
FieldWorkers workers_for(size_t fields, int64_t field_bytes, int threads);
// No more than fit, if each takes `bytes` beside what all share. At least one.
FieldWorkers within_memory(FieldWorkers workers, int64_t bytes, const Context& context);
// For checking them.
FieldWorkers checkers_for(size_t fields, int64_t field_bytes, const Context& context);

// With one worker's threads, and its share of the memory.
Context context_of_one(Context context, const FieldWorkers& workers);

// A small array is all in one portion, so each array starts its count elsewhere.
inline Portion portion_of_array(const Portion& portion, size_t number) {
    return {(portion.number + static_cast<int64_t>(number)) % portion.count, portion.count};
}

// Runs `check(n, workers, progress)` for each array, and `take(n, result)` in order. An array that
// cannot be checked beside others, as for want of memory, is tried again alone.
template <class CheckOne, class Take>
void check_side_by_side(size_t count, const FieldWorkers& workers, Progress& progress,
                        const CheckOne& check, const Take& take) {
    using Result = std::optional<decltype(check(0, workers, progress))>;
    std::atomic<int64_t> finished = 0;
    progress.done = 0;
    const auto beside_others = [&](size_t n) -> Result {
        if (workers.count == 1) {
            return std::nullopt;
        }
        try {
            Progress own;
            Result result = check(n, workers, own);
            progress.total =
                (progress.done += own.total) / ++finished * static_cast<int64_t>(count);
            return result;
        } catch (const SystemError&) {
            throw;
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    make_in_parallel(count, workers.count, beside_others, [&](size_t n, Result result) {
        take(n, result ? std::move(*result)
                       : check(n, FieldWorkers{.reusing = workers.reusing}, progress));
    });
}

} // namespace dicer
