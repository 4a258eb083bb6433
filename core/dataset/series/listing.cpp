#include "core/dataset/series/listing.h"

#include "core/array/array_info.h"
#include "core/array/text.h"
#include "core/dataset/plate/well_names.h"
#include "core/store/files.h"
#include "core/system/file.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace dicer {
namespace {

void add_entries(const Path& folder, const std::string& glob, std::vector<std::string>& found) {
    if (presence(folder / glob) != Presence::absent) {
        found.push_back(folder / glob);
        return;
    }
    const Path listed = folder.empty() ? "." : folder;
    if (glob.find_first_of("*?[") == std::string::npos || presence(listed) != Presence::folder) {
        return;
    }
    for (const FolderEntry& entry : entries_in(listed)) {
        if (fnmatch(glob.c_str(), entry.name.c_str(), FNM_CASEFOLD | FNM_PERIOD | FNM_NOESCAPE) ==
            0) {
            found.push_back(folder / entry.name);
        }
    }
}

std::string with_plain_brackets(const std::string& literal) {
    std::string glob;
    for (const char c : literal) {
        glob += c == '[' ? "[[]" : std::string(1, c);
    }
    return glob;
}

bool starts_with_guid(std::string_view text) {
    constexpr std::string_view form = "########-####-####-####-############";
    return std::ranges::equal(text.substr(0, form.size()), form, [](unsigned char c, char wanted) {
        return wanted == '#' ? std::isxdigit(c) != 0 : c == '-';
    });
}

// Of the number at the start, such as 007 or -2.5. MetaXpress puts a GUID right after one.
size_t number_length(std::string_view text) {
    const auto digits_end = [&](size_t start) {
        size_t end = start;
        while (end < text.size() && text[end] >= '0' && text[end] <= '9' &&
               (end == start || !starts_with_guid(text.substr(end)))) {
            ++end;
        }
        return end;
    };
    const size_t sign = text.starts_with('-') ? 1 : 0;
    const size_t point = digits_end(sign);
    const bool has_decimals =
        text.substr(point).starts_with('.') && digits_end(point + 1) > point + 1;
    return point == sign ? 0 : has_decimals ? digits_end(point + 1) : point;
}

bool spells(PlatePart part, std::string_view text, bool needs_letters) {
    constexpr size_t most_digits = 18;
    if (text.find_first_not_of("0123456789") == std::string_view::npos) {
        return text.size() <= most_digits &&
               !(needs_letters && (part == PlatePart::well || part == PlatePart::row));
    }
    return (part == PlatePart::well && parse_well(text)) ||
           (part == PlatePart::row && row_number(text));
}

struct PatternMatcher {
    const NamePattern& pattern;
    bool takes_words;
    std::vector<std::string> values;

    // `literal` is what is left of the one after the values so far.
    bool fits(std::string_view literal, std::string_view path) {
        for (; !literal.empty() && literal[0] != '*';
             literal.remove_prefix(1), path.remove_prefix(1)) {
            if (path.empty() || (literal[0] != '?' && lower_case(literal.substr(0, 1)) !=
                                                          lower_case(path.substr(0, 1)))) {
                return false;
            }
        }
        const size_t in_name = std::min(path.find('/'), path.size());
        if (!literal.empty()) {
            size_t skipped = 0;
            while (skipped <= in_name && !fits(literal.substr(1), path.substr(skipped))) {
                ++skipped;
            }
            return skipped <= in_name;
        }
        if (values.size() == pattern.axes.size()) {
            return path.empty();
        }
        const std::string& axis = pattern.axes[values.size()];
        const PlatePart part = pattern.takes_wells ? plate_part(axis) : PlatePart::none;
        const bool is_word = takes_words && axis_role({axis}) == 'c';
        constexpr size_t longest_well = 8; // r001c001
        size_t size = is_word ? in_name : number_length(path);
        if (size == 0 && part != PlatePart::none) {
            size = std::min(in_name, longest_well);
        }
        for (; size > 0; --size) {
            const std::string_view text = path.substr(0, size);
            if (part == PlatePart::none ? !is_word && number_length(text) < size
                                        : !spells(part, text, pattern.needs_letters)) {
                continue;
            }
            values.emplace_back(text);
            if (fits(pattern.literals[values.size()], path.substr(size))) {
                return true;
            }
            values.pop_back();
        }
        return false;
    }
};

} // namespace

NamePattern parse_name_pattern(const std::string& name) {
    NamePattern pattern{{""}};
    for (size_t at = 0; at < name.size(); ++at) {
        const size_t end = name[at] == '{' ? name.find('}', at) : std::string::npos;
        const auto field =
            split(end == std::string::npos ? "" : name.substr(at + 1, end - at - 1), ':');
        const std::string& axis = field[0];
        if (!axis.empty() && std::ranges::all_of(axis, [](unsigned char c) {
                return std::isalnum(c) != 0 || c == '_';
            })) {
            pattern.axes.push_back(axis);
            pattern.widths.push_back(
                field.size() > 1 ? to_number<uint8_t>(split(field[1], 'd')[0]).value_or(0) : 0);
            pattern.literals.emplace_back();
            at = end;
        } else if (name[at] != '/' || at == 0 || name[at - 1] != '/' || is_url(name)) {
            pattern.literals.back() += name[at];
        }
    }
    if (pattern.literals.back().size() > 1 && pattern.literals.back().ends_with('/')) {
        pattern.literals.back().pop_back();
    }
    return pattern;
}

PlatePart plate_part(const std::string& axis) {
    constexpr std::array<std::string_view, 4> names{"well", "row", "column", "field"};
    const auto* found = std::ranges::find(names, lower_case(axis));
    return found == names.end() ? PlatePart::none
                                : static_cast<PlatePart>(found - names.begin() + 1);
}

bool names_wells(const NamePattern& pattern) {
    const auto has = [&](PlatePart part) {
        return std::ranges::count(pattern.axes, part, plate_part) > 0;
    };
    return has(PlatePart::well) || (has(PlatePart::row) && has(PlatePart::column));
}

std::vector<std::string> list_folder(const std::string& folder) {
    std::vector<std::string> found;
    for (const FolderEntry& entry : entries_in(folder)) {
        if (!entry.name.starts_with('.')) {
            found.push_back(Path(folder) / entry.name);
        }
    }
    std::ranges::sort(found, naturally_before);
    return found;
}

std::vector<std::string> list_matches(const NamePattern& pattern) {
    std::vector<std::string> literals = pattern.literals;
    if (!pattern.axes.empty()) {
        std::ranges::transform(literals, literals.begin(), with_plain_brackets);
    }
    const std::string glob = join(literals, "*");
    const size_t root = is_url(glob) ? glob.find('/', glob.find("//") + 2) + 1 : 0;
    std::vector<std::string> found{glob.substr(0, root)};
    for (const Path& part : Path(glob.substr(root))) {
        for (const std::string& folder : std::exchange(found, {})) {
            add_entries(folder, part, found);
        }
    }
    std::ranges::sort(found, naturally_before);
    return found;
}

std::vector<std::string> match_pattern(const NamePattern& pattern, const std::string& path,
                                       bool takes_words) {
    PatternMatcher matcher{pattern, takes_words, {}};
    return matcher.fits(pattern.literals[0], path) ? matcher.values : std::vector<std::string>{};
}

} // namespace dicer
