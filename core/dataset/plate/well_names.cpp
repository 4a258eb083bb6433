#include "core/dataset/plate/well_names.h"

#include "core/array/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace dicer {
namespace {

constexpr int64_t alphabet_size = 26;
constexpr size_t most_column_digits = 3;
// Those of the densest plates. A549 is a cell line.
constexpr int64_t most_named_columns = 72;

// Counted from 1.
std::optional<int64_t> counted_number(std::string_view digits) {
    if (digits.size() > most_column_digits ||
        digits.find_first_not_of("0123456789") != std::string_view::npos) {
        return std::nullopt;
    }
    const auto number = to_number<int64_t>(digits);
    return number == 0 ? std::nullopt : number;
}

std::optional<std::string> well_at(std::optional<int64_t> row, std::optional<int64_t> column) {
    if (!row || !column || *row >= most_lettered_rows) {
        return std::nullopt;
    }
    return fmt::format("{}/{}", row_letters(*row), *column);
}

// "Well B03_0001" starts with B/3.
std::optional<std::string> leading_well(std::string_view name) {
    if (lower_case(name).starts_with("well")) {
        name.remove_prefix(std::min(name.find_first_not_of(" _", 4), name.size()));
    }
    const std::string_view word = name.substr(0, name.find_first_of(" _-#.:,("));
    const auto well = lower_case(word) == word ? std::nullopt : parse_well(word);
    return well && counted_number(split(*well, '/')[1]) <= most_named_columns ? well : std::nullopt;
}

// Its folders speak first: the R1 of B/3/R1 is a region.
std::optional<std::string> well_in_name(const std::string& name) {
    const std::vector<std::string> parts = split(name, '/');
    for (size_t n = 1; n < parts.size(); ++n) {
        const std::string column = parts[n].substr(0, parts[n].find(' '));
        if (auto well = well_at(row_number(parts[n - 1]), counted_number(column))) {
            return well;
        }
    }
    for (const std::string& part : parts) {
        if (auto well = leading_well(part)) {
            return well;
        }
    }
    return std::nullopt;
}

std::optional<int64_t> site_number(std::string_view name) {
    const size_t mark = name.find(site_mark);
    return mark == std::string_view::npos
               ? std::nullopt
               : to_number<int64_t>(name.substr(mark + site_mark.size()));
}

} // namespace

std::optional<int64_t> row_number(std::string_view letters) {
    const std::string name = lower_case(letters);
    const bool is_double = name.size() == 2 && name[0] == 'a';
    if ((name.size() != 1 && !is_double) || name.back() < 'a' || name.back() > 'z') {
        return std::nullopt;
    }
    return name.back() - 'a' + (is_double ? alphabet_size : 0);
}

std::string row_letters(int64_t number) {
    const std::string before =
        number < alphabet_size ? "" : row_letters(number / alphabet_size - 1);
    return before + static_cast<char>('A' + number % alphabet_size);
}

std::optional<std::string> parse_well(std::string_view text) {
    const std::string name = lower_case(text);
    const size_t digits = name.find_first_of("0123456789");
    if (digits == std::string::npos || digits == 0) {
        return std::nullopt;
    }
    if (const size_t c = name.find('c', digits); digits == 1 && name[0] == 'r' && c < name.size()) {
        const auto row = counted_number(name.substr(1, c - 1));
        return row ? well_at(*row - 1, counted_number(name.substr(c + 1))) : std::nullopt;
    }
    const bool has_separator = name[digits - 1] == '-' || name[digits - 1] == '_';
    return well_at(row_number(name.substr(0, digits - (has_separator ? 1 : 0))),
                   counted_number(name.substr(digits)));
}

void place_by_names(std::vector<Entry>& entries) {
    constexpr int64_t usual_rows = 8;
    constexpr size_t convincing_row_count = 3;
    std::vector<std::optional<std::string>> wells;
    std::set<int64_t> rows;
    for (const Entry& entry : entries) {
        wells.push_back(entry.role == Role::image ? well_in_name(entry.name) : std::nullopt);
        if (const auto& well = wells.back()) {
            rows.insert(row_number(split(*well, '/')[0]).value_or(0));
        }
    }
    if (rows.empty() || (*rows.begin() >= usual_rows && rows.size() < convincing_row_count)) {
        return;
    }
    std::map<std::string, int64_t> field_counts;
    for (size_t n = 0; n < entries.size(); ++n) {
        if (const auto& well = wells[n]) {
            entries[n].well = *well;
            entries[n].field =
                std::to_string(site_number(entries[n].name).value_or(field_counts[*well]));
            ++field_counts[*well];
        }
    }
}

} // namespace dicer
