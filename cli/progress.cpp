#include "cli/progress.h"

#include "cli/terminal.h"
#include "core/array/text.h"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>

namespace dicer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds bar_interval{100};
constexpr std::chrono::milliseconds line_interval{1000};
// Handling one more file takes about as long as this many bytes do.
constexpr double bytes_worth_a_file = 256 * KiB;

struct Tally {
    int64_t done = 0;
    int64_t total = 0; // 0 if unknown
};

struct FrameCounts {
    int64_t received = 0;
    int64_t written = 0;
    int64_t published = 0;
};

// The counters at one moment.
struct Reading {
    std::string phase = "starting";
    double seconds = 0; // since that phase began
    Tally bytes;
    std::optional<Tally> files;
    std::optional<FrameCounts> frames;
    std::optional<double> part; // of the work that is done

    std::optional<int64_t> seconds_left() const {
        if (!part || *part == 0) {
            return std::nullopt;
        }
        return static_cast<int64_t>(std::min(1e15, std::ceil(seconds * (1 - *part) / *part)));
    }
};

struct ShownPhase {
    std::string name;
    const Progress* progress = nullptr;
    int64_t earlier_frames = 0;
    Clock::time_point start = Clock::now();
};

struct Watch {
    std::mutex mutex;
    std::list<ShownPhase> phases; // the innermost last
    Reading latest;
    // Held while a line is written, which may block, so the work never takes it.
    std::mutex line_mutex;
    std::optional<Clock::time_point> lines_since; // set while lines are due
};

// Never destroyed, as a signal may come while the process exits.
Watch& watch() {
    static auto* only = new Watch;
    return *only;
}

std::optional<double> part_done(const Progress& progress) {
    const auto work = [](int64_t bytes, int64_t files) {
        return static_cast<double>(bytes) + bytes_worth_a_file * static_cast<double>(files);
    };
    const double total = work(progress.total, progress.files_total);
    if (total == 0) {
        return std::nullopt;
    }
    const int64_t bytes = progress.total == 0 ? 0 : progress.done.load();
    return std::min(1.0, work(bytes, progress.files_done) / total);
}

// An inner phase keeps the files and frames of those around it, and before it.
void update_reading(Watch& state) {
    Reading& reading = state.latest;
    for (const ShownPhase& phase : state.phases) {
        const Progress& progress = *phase.progress;
        reading.phase = phase.name;
        reading.seconds = seconds_since(phase.start);
        reading.bytes = {.done = progress.done, .total = progress.total};
        reading.part = part_done(progress);
        if (progress.counts_files) {
            reading.files = {.done = progress.files_done, .total = progress.files_total};
        }
        if (progress.counts_frames) {
            // From the last stage to the first, so that none seems ahead of the one before it.
            const auto own = [&](int64_t frames) {
                return std::max<int64_t>(0, frames - phase.earlier_frames);
            };
            const int64_t published = own(progress.frames_published);
            const int64_t written = own(progress.frames_written);
            reading.frames = {.received = own(progress.frames_received),
                              .written = written,
                              .published = published};
        }
    }
}

std::string amounts_text(const Reading& reading) {
    const auto [bytes, all_bytes] = reading.bytes;
    if (const auto& files = reading.files) {
        return fmt::format("{}{} files  {}{}", files->done,
                           files->total > 0 ? fmt::format("/{}", files->total) : "",
                           size_text(bytes), all_bytes > 0 ? "/" + size_text(all_bytes) : "");
    }
    const double rate = static_cast<double>(bytes) / std::max(reading.seconds, 1e-3);
    return fmt::format("{}{}{}/s",
                       reading.frames ? fmt::format("{} frames  ", reading.frames->received) : "",
                       reading.seconds_left() ? "" : size_text(bytes) + "  ",
                       size_text(static_cast<int64_t>(rate)));
}

// On a narrow terminal, the bar gives way to the numbers.
std::string bar_text(const Reading& reading, int64_t columns) {
    const auto left = reading.seconds_left();
    if (!left || !reading.part) {
        return reading.phase + " " + amounts_text(reading);
    }
    const std::string numbers =
        fmt::format("{:3.0f}%  {}  {}:{:02}:{:02} left", 100 * *reading.part, amounts_text(reading),
                    *left / 3600, *left / 60 % 60, *left % 60);
    constexpr int64_t widest = 24;
    const int64_t width =
        std::min(widest, columns - std::ssize(reading.phase + " [] " + numbers) - 1);
    if (width <= 0) {
        return reading.phase + " " + numbers;
    }
    const auto filled = static_cast<size_t>(*reading.part * static_cast<double>(width));
    return fmt::format("{} [{:<{}}] {}", reading.phase, std::string(filled, '='), width, numbers);
}

void draw_bar() {
    Watch& state = watch();
    const std::scoped_lock lock(state.mutex);
    if (!state.phases.empty()) {
        update_reading(state);
        show_status(bar_text(state.latest, terminal_width()));
    }
}

std::string line_text(const Reading& reading, double seconds, std::optional<int> status) {
    const auto number = [](std::optional<int64_t> value) {
        return value ? std::to_string(*value) : "null";
    };
    const auto tally = [&](std::string_view name, const Tally& counts) {
        const bool is_known = counts.total > 0;
        return fmt::format(R"(, "{0}": {1}, "total_{0}": {2})", name, counts.done,
                           number(is_known ? std::optional(counts.total) : std::nullopt));
    };
    std::string line = fmt::format(R"({{"phase": "{}", "seconds": {:.1f})",
                                   status ? "ended" : reading.phase, seconds);
    if (const auto& frames = reading.frames) {
        line += fmt::format(R"(, "received": {}, "written": {}, "published": {})", frames->received,
                            frames->written, frames->published);
    }
    if (reading.files) {
        line += tally("files", *reading.files);
    }
    line += tally("bytes", reading.bytes);
    line += R"(, "seconds_left": )" + number(status ? 0 : reading.seconds_left());
    return line + (status ? fmt::format(R"(, "status": {}}})", *status) : "}");
}

// The line with a status is the last.
void print_progress_line(std::optional<int> status) {
    Watch& state = watch();
    const std::scoped_lock line_lock(state.line_mutex);
    if (!state.lines_since) {
        return;
    }
    std::unique_lock lock(state.mutex);
    update_reading(state);
    const std::string line = line_text(state.latest, seconds_since(*state.lines_since), status);
    lock.unlock();
    print_for_program(line);
    if (status) {
        state.lines_since.reset();
    }
}

std::jthread repeating(std::chrono::milliseconds interval, void (*step)()) {
    return std::jthread([interval, step](const std::stop_token& stop) {
        // The work must not die because whoever watched it has gone.
        sigset_t closed_pipe;
        sigemptyset(&closed_pipe);
        sigaddset(&closed_pipe, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &closed_pipe, nullptr);

        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        for (auto due = Clock::now() + interval;
             !never.wait_until(lock, stop, due, [&] { return stop.stop_requested(); });
             due = std::max(due + interval, Clock::now() + interval / 2)) {
            step();
        }
    });
}

} // namespace

ProgressStyle parse_progress_style(std::string_view text) {
    constexpr auto names = std::to_array<std::string_view>({"bar", "json"});
    return static_cast<ProgressStyle>(parse_choice(text, names));
}

ProgressDisplay::ProgressDisplay(ProgressStyle style) {
    if (style == ProgressStyle::json) {
        const std::scoped_lock lock(watch().line_mutex);
        watch().lines_since = Clock::now();
        ticker_ = repeating(line_interval, [] { print_progress_line(std::nullopt); });
    } else if (shows_status()) {
        ticker_ = repeating(bar_interval, draw_bar);
    }
}

void end_progress(int status) noexcept { print_progress_line(status); }

ProgressBar::ProgressBar(std::string_view phase, const Progress& progress, int64_t earlier_frames)
    : progress_(&progress) {
    const std::scoped_lock lock(watch().mutex);
    watch().phases.push_back(
        {.name = std::string(phase), .progress = progress_, .earlier_frames = earlier_frames});
}

ProgressBar::~ProgressBar() {
    Watch& state = watch();
    const std::scoped_lock lock(state.mutex);
    update_reading(state);
    state.phases.erase(std::ranges::find(state.phases, progress_, &ShownPhase::progress));
    clear_status();
}

} // namespace dicer
