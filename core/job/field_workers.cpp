#include "core/job/field_workers.h"

#include <algorithm>

namespace dicer {
namespace {

// Up to this much of an array is work for one thread.
constexpr int64_t field_bytes_per_thread = 16 * MiB;
// Enough to check most arrays, a tile at a time.
constexpr int64_t checker_bytes = 48 * MiB;

int64_t spare_memory(const Context& context) {
    return context.resources.memory - process_bytes - context.resources_left().held;
}

} // namespace

FieldWorkers workers_for(size_t fields, int64_t field_bytes, int threads) {
    const int64_t each = std::max<int64_t>(1, ceil_div(field_bytes, field_bytes_per_thread));
    const auto count =
        static_cast<int>(std::clamp<int64_t>(threads / each, 1, static_cast<int64_t>(fields)));
    return {.count = count, .threads = threads / count};
}

FieldWorkers within_memory(FieldWorkers workers, int64_t bytes, const Context& context) {
    const int64_t reused = workers.threads == 1 ? ReusingMemory::bytes_per_thread : 0;
    const int64_t room = spare_memory(context) / std::max<int64_t>(1, bytes + reused);
    workers.count = static_cast<int>(std::clamp<int64_t>(room, 1, workers.count));
    if (reused > 0 && room > 0) {
        workers.reusing = std::make_shared<ReusingMemory>();
    }
    return workers;
}

FieldWorkers checkers_for(size_t fields, int64_t field_bytes, const Context& context) {
    return within_memory(workers_for(fields, field_bytes, context.resources.threads), checker_bytes,
                         context);
}

Context context_of_one(Context context, const FieldWorkers& workers) {
    const int64_t spare = std::max<int64_t>(0, spare_memory(context));
    context.resources.memory -=
        spare - spare / workers.count + (workers.reusing ? ReusingMemory::bytes_per_thread : 0);
    context.resources.threads = workers.reusing ? 1 : context.resources.threads / workers.count;
    return context;
}

} // namespace dicer
