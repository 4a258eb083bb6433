#include "core/system/resources.h"

#include "core/array/error.h"
#include "core/array/text.h"
#include "core/system/buffer.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <sys/resource.h>
#include <thread>

namespace dicer {
namespace {

// The tightest memory limit on this process's control group or any group above it.
int64_t cgroup_memory_limit() {
    int64_t limit = max_array_bytes;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const std::vector<std::string> fields = split(line, ':');
        if (fields.size() < 3 || !(fields[1].empty() || fields[1] == "memory")) {
            continue;
        }
        const char* name = fields[1].empty() ? "memory.max" : "memory.limit_in_bytes";
        for (Path group = fields[2]; !group.empty(); group = group.parent_path()) {
            std::ifstream file(Path("/sys/fs/cgroup") / fields[1] / group.relative_path() / name);
            if (int64_t bytes = 0; file >> bytes) {
                limit = std::min(limit, bytes);
            }
            if (group == group.root_path()) {
                break;
            }
        }
    }
    return limit;
}

} // namespace

int allowed_cpus() {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0) {
        return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
    }
    return CPU_COUNT(&cpus);
}

int64_t default_memory(int threads, int processes) {
    return std::min(std::max(GiB, 64 * MiB * threads), cgroup_memory_limit() / 2 / processes);
}

void fail_for_memory(int64_t cap, int64_t needed) {
    fail("this job does not fit in {} of memory; it needs --memory {}M or more", size_text(cap),
         ceil_div(needed, MiB));
}

void run_on_threads(int count, const std::function<void()>& work) {
    return_freed_memory();
    std::mutex mutex;
    std::exception_ptr first_error;
    const auto guarded = [&] {
        try {
            work();
        } catch (...) {
            const std::scoped_lock lock(mutex);
            first_error = first_error ? first_error : std::current_exception();
        }
    };
    {
        std::vector<std::jthread> others;
        for (int i = 1; i < count; ++i) {
            others.emplace_back(guarded);
        }
        guarded();
    }

    if (first_error) {
        std::rethrow_exception(first_error);
    }
}

int64_t allowed_files() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int64_t>(limit.rlim_cur);
}

} // namespace dicer
