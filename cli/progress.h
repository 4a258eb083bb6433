// How far a command is: a bar on a terminal, or lines of JSON for a program.
#pragma once

#include "core/system/resources.h"

#include <string_view>
#include <thread>

namespace dicer {

enum class ProgressStyle { bar, json };

ProgressStyle parse_progress_style(std::string_view text);

// While it lives, a thread shows on stderr what the `ProgressBar`s count.
class ProgressDisplay {
public:
    explicit ProgressDisplay(ProgressStyle style);

private:
    std::jthread ticker_;
};

// Prints the last line of JSON, if there have to be any. Every way out of the process calls it.
void end_progress(int status) noexcept;

// One phase of a command, such as "verifying". Of several, the latest is shown.
class ProgressBar {
public:
    // `progress` also counts the `earlier_frames` of an output that grows, and those are not shown.
    ProgressBar(std::string_view phase, const Progress& progress, int64_t earlier_frames = 0);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

private:
    const Progress* progress_;
};

} // namespace dicer
