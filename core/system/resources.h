#pragma once

#include "core/system/file.h"

#include <atomic>
#include <chrono>
#include <functional>

namespace dicer {

class Team;

// What one command may use.
struct Resources {
    int threads = 1;
    int64_t memory = GiB;
    Path spill_folder;
    int64_t held = 0;     // of that memory, by files that are open
    Team* team = nullptr; // if other processes run it too
};

// Resident memory of the program and its libraries before any data is touched, with a margin.
inline constexpr int64_t process_bytes = 24 * MiB;
// A thread's stack, its allocator arena and its offset tables.
inline constexpr int64_t thread_bytes = 2 * MiB;

int allowed_cpus();
// Raises the limit on open files as far as it goes, and returns it.
int64_t allowed_files();
// `processes` may share one control group.
int64_t default_memory(int threads, int processes);

[[noreturn]] void fail_for_memory(int64_t cap, int64_t needed);

// Runs `work` on `count` threads and waits for them. The first exception is rethrown.
void run_on_threads(int count, const std::function<void()>& work);

inline double seconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Shared between the threads that do the work and the one that shows how far it is.
struct Progress {
    std::atomic<int64_t> done = 0;  // bytes
    std::atomic<int64_t> total = 0; // 0 if unknown

    // Of work on a tree of files.
    std::atomic<bool> counts_files = false;
    std::atomic<int64_t> files_done = 0;
    std::atomic<int64_t> files_total = 0; // 0 if unknown

    // Of a stream: whole frames that were read, that are in the output, and that readers can see.
    std::atomic<bool> counts_frames = false;
    std::atomic<int64_t> frames_received = 0;
    std::atomic<int64_t> frames_written = 0;
    std::atomic<int64_t> frames_published = 0;
};

} // namespace dicer
