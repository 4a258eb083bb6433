#include "core/dataset/indices/index_text.h"

#include "core/array/error.h"
#include "core/array/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace dicer {
namespace {

constexpr size_t longest_line = 64 * KiB;
constexpr size_t most_title_lines = 20;

// Without what a spreadsheet puts around a lone cell: quotes, empty neighbours, no-break spaces.
std::string_view cell_of(std::string_view line) {
    // A spreadsheet's #N/A or #REF! stands where an index should, and is no comment.
    const size_t hash = line.find('#');
    const std::string_view rest = line.substr(std::min(hash, line.size()));
    const bool is_error =
        rest.starts_with("#N/A") || rest.starts_with("#NV") ||
        rest.find_first_of("!?") < rest.find_first_of(" abcdefghijklmnopqrstuvwxyz");
    line = is_error ? line : line.substr(0, hash);
    for (size_t before = line.size() + 1; line.size() < before;) {
        before = line.size();
        for (const std::string_view edge :
             {" ", "\t", ",", ";", "|", "\"", "'", "\x1a", "\u00a0", "\ufeff"}) {
            line.remove_prefix(line.starts_with(edge) ? edge.size() : 0);
            line.remove_suffix(line.ends_with(edge) ? edge.size() : 0);
        }
    }
    return line;
}

// Words, as opposed to a number that was mistyped.
bool is_title(std::string_view cell) {
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const size_t space = cell.find(' ');
    if (cell.starts_with('#') || (std::ranges::none_of(cell, is_letter) &&
                                  cell.find_first_of("0123456789") != std::string_view::npos)) {
        return false;
    }
    if (cell.find_first_of("0123456789+-.") != 0) {
        const std::string word = lower_case(cell);
        return !std::set<std::string>{"nan", "inf", "na", "n/a"}.contains(word);
    }
    return cell.find_first_of("0123456789") == std::string_view::npos ||
           (space != std::string_view::npos &&
            std::ranges::count_if(cell.substr(space), is_letter) > 1);
}

// numpy's savetxt writes 5 as 5.000000000000000000e+00, and a spreadsheet may write 5.0 or 5,00.
std::optional<int64_t> whole_number(std::string_view cell) {
    const size_t point = cell.find_first_of(".,");
    if (point <= 3 && cell.size() == point + 4) {
        fail("'{}' may have a thousands separator or a decimal one; write plain whole numbers",
             cell);
    }
    if (point != std::string_view::npos && cell.substr(point) == ",00") {
        cell = cell.substr(0, point);
    }
    const auto value = to_number<long double>(cell);
    if (!value || std::floor(*value) != *value || std::abs(*value) > max_array_bytes) {
        return std::nullopt;
    }
    return static_cast<int64_t>(*value);
}

// Lines end in LF, CRLF or CR.
void for_each_line(const File& file, const std::function<void(std::string_view, int64_t)>& visit) {
    std::string chunk(MiB, '\0');
    std::string line;
    int64_t number = 1;
    char previous = 0;
    while (const size_t count = file.read(std::as_writable_bytes(std::span(chunk)))) {
        for (const char c : std::string_view(chunk).substr(0, count)) {
            if (c == '\0' || line.size() > longest_line) {
                fail(
                    "{} is neither an array nor UTF-8 text with one index a line; if it is UTF-16, "
                    "save it as UTF-8",
                    file.name());
            }
            if (c != '\n' && c != '\r') {
                line += c;
            } else if (c != '\n' || previous != '\r') {
                visit(line, number++);
                line.clear();
            }
            previous = c;
        }
    }
    visit(line, number);
}

} // namespace

std::vector<std::string>
scan_index_text(const File& file, const std::function<void(int64_t index, int64_t line)>& found) {
    std::vector<std::string> titles;
    bool started = false;
    for_each_line(file, [&](std::string_view line, int64_t number) {
        auto index = to_number<int64_t>(line);
        const std::string_view cell = index ? line : cell_of(line);
        if (cell.empty()) {
            return;
        }
        if (!index && !started && is_title(cell) && titles.size() < most_title_lines) {
            titles.emplace_back(cell);
            return;
        }
        if (!index) {
            index = concerning(fmt::format("{}, line {}", file.name(), number), [&] {
                const auto value = whole_number(cell);
                if (!value) {
                    fail("'{}' is not one whole number; give one index a line", cell.substr(0, 60));
                }
                return value;
            });
        }
        started = true;
        found(*index, number);
    });
    return titles;
}

} // namespace dicer
