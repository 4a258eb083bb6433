#pragma once

#include "core/system/resources.h"

#include <chrono>
#include <thread>

namespace dicer {

// A silent process leaves the talking to the first of its team.
enum class Voice { usual, quiet, silent };
void set_voice(Voice voice);

// Without the password or the query of any URL in it, which may be secret.
std::string without_secrets(std::string text);

// Names come from files, and must not steer the terminal or split the line.
std::string printable(std::string_view text);

// To stdout. A failed write is an error.
void print_data(std::string_view text);

// To stderr, one line each. Only errors show under -q.
void print_error(std::string_view message) noexcept;
void print_note(std::string_view message);
void print_notes(const std::vector<std::string>& messages);

// Draws on stderr while it lives, if that is a terminal.
class ProgressBar {
public:
    ProgressBar(std::string_view label, const Progress& progress);

private:
    std::jthread drawer_;
};

} // namespace dicer
