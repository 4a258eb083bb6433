#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dicer {

// Processes that run one command together. Each makes the same calls, in the same order.
class Team {
public:
    virtual ~Team() = default;

    // Waits for all, and returns what each has said, by rank.
    virtual std::vector<std::string> gather(const std::string& message) = 0;
    // Calls `work` once for each number below `count`, in whichever process is free.
    virtual void deal(int64_t count, const std::function<void(int64_t)>& work) = 0;

    int rank = 0;
    int size = 1;
    int local_rank = 0; // among those on this machine
    int local_size = 1;
};

} // namespace dicer
