#include "core/dataset/series/numbering.h"

#include "core/array/text.h"
#include "core/system/file.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace dicer {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view selection_advice =
    "a glob such as 'img_*.tif' or a pattern such as 'img_{z}.tif' chooses the files";

// Those too long for 64 bits are no count, and come back as -1.
Shape numbers_in(std::string_view path) {
    Shape numbers;
    for (size_t at = 0; (at = path.find_first_of(decimal_digits, at)) != std::string_view::npos;) {
        const size_t end = std::min(path.find_first_not_of(decimal_digits, at), path.size());
        numbers.push_back(to_number<int64_t>(path.substr(at, end - at)).value_or(-1));
        at = end;
    }
    return numbers;
}

size_t decimals_in(const std::string& number) {
    const size_t point = number.find('.');
    return point == std::string::npos ? 0 : number.size() - point - 1;
}

// 2.5 is 250 with two decimals.
int64_t fixed_point(std::string number, size_t decimals) {
    number.append(decimals - decimals_in(number), '0');
    std::erase(number, '.');
    return number.starts_with('-') ? -parse_count(number.substr(1), 0) : parse_count(number, 0);
}

// One number of each path's name.
struct NameField {
    Shape values;

    Shape distinct() const {
        Shape sorted = values;
        std::ranges::sort(sorted);
        sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
        return sorted;
    }
};

// The position of the first number that does not follow the one before. Numbers with no common
// step are times or angles, which cannot show a gap.
std::optional<size_t> first_gap(const Shape& sorted) {
    Shape steps(sorted.size());
    std::adjacent_difference(sorted.begin(), sorted.end(), steps.begin());
    if (steps.size() < 2) {
        return std::nullopt;
    }
    const auto later = std::span(steps).subspan(1);
    const int64_t step = later.size() == 1 && later[0] < 10 ? 1 : std::ranges::min(later);
    if (std::ranges::any_of(later, [&](int64_t each) { return each % step != 0; })) {
        return std::nullopt;
    }
    const auto gap = std::ranges::find_if(later, [&](int64_t each) { return each != step; });
    return gap == later.end() ? std::nullopt : std::optional<size_t>(gap - later.begin() + 1);
}

// Returns a notice if the numbers do not count in ones.
std::vector<std::string> check_counting(const NameField& field,
                                        const std::vector<std::string>& paths) {
    const Shape sorted = field.distinct();
    const auto path_with = [&](size_t n) {
        return paths[std::ranges::find(field.values, sorted[n]) - field.values.begin()];
    };
    if (const auto gap = first_gap(sorted)) {
        fail("there is a gap in the numbering: a file is missing between {} and {}",
             path_with(*gap - 1), path_with(*gap));
    }
    if (sorted.back() - sorted[0] + 1 == std::ssize(sorted)) {
        return {};
    }
    return {fmt::format(
        "the numbers in {}, {}, ... do not count in ones; taking the files as evenly spaced",
        path_with(0), path_with(1))};
}

// Sorts the paths into the grid of their fields' values, which they must fill, each place once.
Arrangement arrange_in_grid(const std::vector<NameField>& fields, std::vector<std::string>& paths) {
    Arrangement arrangement;
    std::vector<std::pair<int64_t, size_t>> places(paths.size());
    for (const NameField& field : fields) {
        std::ranges::copy(check_counting(field, paths), std::back_inserter(arrangement.notices));
        const Shape sorted = field.distinct();
        arrangement.shape.push_back(std::ssize(sorted));
        for (size_t n = 0; n < paths.size(); ++n) {
            places[n] = {checked_product(places[n].first, std::ssize(sorted)) +
                             (std::ranges::lower_bound(sorted, field.values[n]) - sorted.begin()),
                         n};
        }
    }
    std::ranges::sort(places);
    for (size_t n = 1; n < paths.size(); ++n) {
        const auto& [before, after] =
            std::tie(paths[places[n - 1].second], paths[places[n].second]);
        if (fields.empty() || places[n].first == places[n - 1].first) {
            fail("{} and {} are duplicates: they have the same place in the series", before, after);
        }
        if (places[n].first != places[n - 1].first + 1) {
            fail("there is a gap in the numbering: a file is missing between {} and {}", before,
                 after);
        }
    }
    if (element_count(arrangement.shape) != std::ssize(paths)) {
        const bool at_start = places[0].first != 0;
        fail("there is a gap in the numbering: a file is missing {} {}",
             at_start ? "before" : "after",
             paths[(at_start ? places.front() : places.back()).second]);
    }
    std::vector<std::string> sorted;
    sorted.reserve(paths.size());
    for (const auto& [place, n] : places) {
        sorted.push_back(std::move(paths[n]));
    }
    paths = std::move(sorted);
    return arrangement;
}

// Returns whether the paths are numbered. A stray image among those that are is an error.
bool are_numbered(const std::vector<std::string>& paths) {
    std::map<std::string, size_t> counts;
    for (const std::string& path : paths) {
        ++counts[name_template(path)];
    }
    const auto usual =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    for (const std::string& path : paths) {
        if (usual->second > 1 && name_template(path) != usual->first) {
            fail("{} is not named like the other files ({}); {}", path,
                 Path(usual->first).filename().string(), selection_advice);
        }
    }
    return usual->second > 1;
}

} // namespace

std::string name_template(const std::string& path) {
    std::string result;
    bool in_number = false;
    for (const char c : lower_case(path)) {
        const bool is_digit = decimal_digits.find(c) != std::string_view::npos;
        result += !is_digit ? std::string(1, c) : in_number ? "" : "#";
        in_number = is_digit;
    }
    return result.ends_with(".tiff") ? result.substr(0, result.size() - 1) : result;
}

Arrangement arrange_in_line(std::vector<std::string>& paths) {
    Arrangement arrangement;
    if (are_numbered(paths)) {
        const Shape first = numbers_in(paths[0]);
        std::map<size_t, NameField> varying;
        for (size_t n = 0; n < paths.size(); ++n) {
            const Shape numbers = numbers_in(paths[n]);
            for (size_t f = 0; f < std::min(first.size(), numbers.size()); ++f) {
                if (numbers[f] != first[f]) {
                    varying[f].values.resize(paths.size(), first[f]);
                    varying[f].values[n] = numbers[f];
                }
            }
        }
        std::vector<NameField> fields;
        int64_t least_span = max_array_bytes;
        for (const auto& [position, field] : varying) {
            // The tightest number that tells all files apart counts them; the others are stamps.
            const Shape sorted = field.distinct();
            if (sorted.size() == paths.size() && sorted.back() - sorted[0] < least_span) {
                least_span = sorted.back() - sorted[0];
                fields = {field};
            } else if (least_span == max_array_bytes) {
                fields.push_back(field);
            }
        }
        try {
            arrangement = arrange_in_grid(fields, paths);
        } catch (const Error& error) {
            fail("{}{}", error.what(),
                 fields.size() > 1 ? "; a pattern such as 'img_{z}.tif' says which number counts, "
                                     "and takes signs and decimals"
                                   : "");
        }
        if (fields.size() > 1) {
            arrangement.notices.emplace_back(
                "several numbers change from name to name, and all are stacked along one axis; a "
                "pattern such as 'img_t{t}_z{z}.tif' keeps them apart");
        }
    }
    arrangement.shape = {std::ssize(paths)};
    arrangement.axes.resize(1);
    return arrangement;
}

Arrangement arrange_by_pattern(const NamePattern& pattern, std::vector<std::string>& paths) {
    const bool takes_words = std::ranges::all_of(paths, [&](const std::string& path) {
        return match_pattern(pattern, path, false).empty();
    });
    std::vector<std::string> names; // an axis may stand twice, as in t{t}/img_t{t}.tif
    std::ranges::copy_if(pattern.axes, std::back_inserter(names), [&](const std::string& name) {
        return std::ranges::count(names, name) == 0 &&
               !(pattern.takes_wells && plate_part(name) != PlatePart::none);
    });
    const auto values_in = [&](const std::string& path) {
        std::map<std::string, std::string> values;
        const std::vector<std::string> matched = match_pattern(pattern, path, takes_words);
        for (size_t n = 0; n < matched.size(); ++n) {
            values.emplace(pattern.axes[n], matched[n]);
        }
        return values;
    };
    const auto is_word = [&](const std::string& name) {
        return takes_words && axis_role({name}) == 'c';
    };
    std::vector<std::string> left_out;
    size_t decimals = 0;
    std::erase_if(paths, [&](const std::string& path) {
        const auto values = values_in(path);
        for (const auto& [name, value] : values) {
            decimals = std::max(decimals, is_word(name) ? 0 : decimals_in(value));
        }
        if (values.empty()) {
            left_out.push_back(path);
        }
        return values.empty();
    });
    if (paths.empty()) {
        damaged("no image file matches it; each {{axis}} stands for a number");
    }
    std::vector<std::string> words;
    std::vector<NameField> fields(names.size());
    for (const std::string& path : paths) {
        auto values = values_in(path);
        for (size_t d = 0; d < names.size(); ++d) {
            const std::string& value = values[names[d]];
            if (is_word(names[d]) && std::ranges::count(words, value) == 0) {
                words.push_back(value);
            }
            fields[d].values.push_back(is_word(names[d])
                                           ? std::ranges::find(words, value) - words.begin()
                                           : fixed_point(value, decimals));
        }
    }
    Arrangement arrangement = arrange_in_grid(fields, paths);
    arrangement.channels = words;
    arrangement.left_out = left_out;
    for (const std::string& name : names) {
        arrangement.axes.push_back({.name = name});
    }
    return arrangement;
}

} // namespace dicer
