#include "formats/nrrd/data_files.h"

#include "core/array/error.h"
#include "core/array/text.h"
#include "core/store/files.h"

#include <algorithm>
#include <optional>

namespace dicer::nrrd {
namespace {

// What printf makes of a pattern with one %d. The pattern is the file's, so printf never sees it.
std::string numbered_name(std::string_view pattern, int64_t number) {
    std::string name;
    int conversions = 0;
    for (size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] != '%' || pattern.substr(at).starts_with("%%")) {
            name += pattern[at];
            at += pattern[at] == '%' ? 1 : 0;
            continue;
        }
        const size_t end = pattern.find_first_not_of("0123456789.", at + 1);
        std::string width(pattern.substr(at + 1, end - at - 1));
        const bool has_zeros = width.starts_with('0') || width.starts_with('.');
        std::erase(width, '.');
        const auto digits = to_number<uint8_t>("0" + width);
        if (end == std::string_view::npos || !digits ||
            std::string_view("diu").find(pattern[end]) == std::string_view::npos) {
            conversions = 0;
            break;
        }
        name += has_zeros ? fmt::format("{:0{}}", number, *digits)
                          : fmt::format("{:{}}", number, *digits);
        ++conversions;
        at = end;
    }
    if (conversions != 1) {
        damaged("the pattern of its data files must have one %d, and is '{}'", pattern);
    }
    return name;
}

std::vector<std::string> data_names(const NrrdHeader& header) {
    constexpr size_t longest_name = 1024;
    const std::string_view value = header.field("datafile");
    const std::vector<std::string> words = header.items("datafile");
    if (value.size() > longest_name) {
        damaged("the name of its data file is longer than {} bytes", longest_name);
    }
    if (!words.empty() && words[0] == "LIST") {
        return header.listed;
    }
    const auto number = [&](size_t n) { return to_number<int32_t>(words[n]); };
    if (words.size() < 4 || words[0].find('%') == std::string::npos || !number(1) || !number(2) ||
        !number(3)) {
        return {std::string(value)};
    }
    const int64_t first = *number(1);
    const int64_t step = *number(3);
    const int64_t distance = *number(2) - first;
    if (step == 0 || distance * step < 0) {
        damaged("the numbers of its data files never get from {} to {}", first, *number(2));
    }
    std::vector<std::string> names;
    for (int64_t n = 0; n <= std::min(distance / step, max_data_files); ++n) {
        names.push_back(numbered_name(words[0], first + n * step));
    }
    return names;
}

std::string located(const std::string& name, const Path& header_path) {
    if (is_url(header_path) && name.starts_with('/')) {
        fail("its data file '{}' has an absolute name, which a remote header may not give", name);
    }
    return beside(header_path, name);
}

} // namespace

std::vector<std::string> data_files_of(const NrrdHeader& header, const Path& header_path) {
    if (!header.is_detached()) {
        return {header_path};
    }
    std::vector<std::string> names = data_names(header);
    if (names.empty() || names[0].empty()) {
        damaged("its header names no data file");
    }
    if (std::ssize(names) > max_data_files) {
        fail("it has more data files than the limit of {}", max_data_files);
    }
    for (std::string& name : names) {
        name = located(name, header_path);
    }
    return names;
}

} // namespace dicer::nrrd
