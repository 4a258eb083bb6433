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

Voice voice_setting = Voice::usual;

void to_stderr(std::string_view text) noexcept {
    static_cast<void>(fwrite(text.data(), 1, text.size(), stderr));
}

bool has_colour() {
    const auto setting = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value == nullptr ? "" : value);
    };
    return isatty(STDERR_FILENO) != 0 && setting("NO_COLOR").empty() && setting("TERM") != "dumb";
}

void print_line(std::string_view prefix, std::string_view colour,
                std::string_view message) noexcept {
    const std::string line = has_colour() && !prefix.empty()
                                 ? fmt::format("\x1b[{}m{}\x1b[0m", colour, prefix)
                                 : std::string(prefix);
    to_stderr(line + printable(without_secrets(std::string(message))) + "\n");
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

void set_voice(Voice voice) { voice_setting = voice; }

std::string without_secrets(std::string text) {
    for (size_t at = 0; (at = text.find("://", at)) != std::string::npos;) {
        const bool has_query = at < 2 || text.compare(at - 2, 2, "s3") != 0; // in S3, ? is a glob's
        at += 3;
        const size_t end = std::min(text.find_first_of(" \"\n\\<", at), text.size());
        if (const size_t query = text.find('?', at); has_query && query < end) {
            text.erase(query, end - query - (text[end - 1] == ':' ? 1 : 0));
        }
        if (const size_t user = text.find_first_of("@/ \"\n<", at);
            user != std::string::npos && text[user] == '@') {
            text.erase(at, user + 1 - at);
        }
    }
    return text;
}

std::string printable(std::string_view text) {
    std::string line;
    for (const char c : text) {
        const auto code = static_cast<unsigned char>(c);
        line += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, c);
    }
    return line;
}

void print_data(std::string_view text) {
    if (voice_setting != Voice::silent) {
        File::standard_output().write(bytes_of(without_secrets(std::string(text))));
    }
}

void print_error(std::string_view message) noexcept { print_line("dicer: ", "1;31", message); }

void print_note(std::string_view message) {
    if (voice_setting == Voice::usual) {
        print_line("", "", message);
    }
}

void print_notes(const std::vector<std::string>& messages) {
    for (const std::string& message : messages) {
        if (voice_setting == Voice::usual) {
            print_line("note: ", "33", message);
        }
    }
}

ProgressBar::ProgressBar(std::string_view label, const Progress& progress) {
    if (voice_setting != Voice::usual || isatty(STDERR_FILENO) == 0) {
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
