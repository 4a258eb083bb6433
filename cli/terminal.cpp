#include "cli/terminal.h"

#include "core/array/error.h"
#include "core/array/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdio>

namespace dicer {
namespace {

bool quiet_setting = false;

void to_stderr(std::string_view text) noexcept {
    static_cast<void>(fwrite(text.data(), 1, text.size(), stderr));
}

// Names come from files, and must not steer the terminal or split the line.
void print_line(std::string_view prefix, std::string_view message) noexcept {
    std::string line(prefix);
    for (const char c : message) {
        const auto code = static_cast<unsigned char>(c);
        line += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, c);
    }
    to_stderr(line + "\n");
}

std::string progress_text(std::string_view label, const Progress& progress, double seconds) {
    const int64_t done = progress.done;
    const int64_t total = progress.total;
    const double rate = static_cast<double>(done) / seconds;
    const std::string speed = size_text(static_cast<int64_t>(rate)) + "/s";
    if (total == 0 || done == 0) {
        return fmt::format("{} {}  {}", label, size_text(done), speed);
    }
    constexpr size_t width = 24;
    const double part = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
    const auto left = static_cast<int64_t>(std::ceil(seconds * (1 - part) / part));
    return fmt::format("{} [{:<{}}] {:3.0f}%  {}  {}:{:02}:{:02} left", label,
                       std::string(static_cast<size_t>(part * width), '='), width, 100 * part,
                       speed, left / 3600, left / 60 % 60, left % 60);
}

size_t terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

void set_quiet(bool quiet) { quiet_setting = quiet; }

void print_data(std::string_view text) { File::standard_output().write(bytes_of(text)); }

void print_error(std::string_view message) noexcept { print_line("dicer: ", message); }

void print_note(std::string_view message) {
    if (!quiet_setting) {
        print_line("", message);
    }
}

void print_notes(const std::vector<std::string>& messages) {
    for (const std::string& message : messages) {
        print_note("note: " + message);
    }
}

ProgressBar::ProgressBar(std::string_view label, const Progress& progress) {
    if (quiet_setting || isatty(STDERR_FILENO) == 0) {
        return;
    }
    drawer_ = std::jthread([label, &progress](const std::stop_token& stop) {
        const auto start = std::chrono::steady_clock::now();
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        while (!never.wait_for(lock, stop, std::chrono::milliseconds(100),
                               [&] { return stop.stop_requested(); })) {
            const std::string text = progress_text(label, progress, seconds_since(start));
            to_stderr("\r" + text.substr(0, terminal_width() - 1) + "\x1b[K");
        }
        to_stderr("\r\x1b[K");
    });
}

} // namespace dicer
