#include "formats/tiff/dialects/scan_image_settings.h"

#include "core/array/text.h"

#include <algorithm>
#include <cmath>

namespace dicer::tiff {

ScanImageSettings::ScanImageSettings(std::string text) {
    std::ranges::replace(text, '\r', '\n');
    for (const std::string& line : split(text, '\n')) {
        const size_t equals = line.find('=');
        if (equals == std::string::npos) {
            continue;
        }
        std::string_view name = trimmed(std::string_view(line).substr(0, equals));
        for (const std::string_view prefix : {"scanimage.", "SI.", "SI4.", "SI5.", "state."}) {
            name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
        }
        values_.emplace(name, trimmed(std::string_view(line).substr(equals + 1)));
    }
}

std::string_view ScanImageSettings::text(Names names) const {
    for (const std::string_view name : names) {
        if (const auto found = values_.find(name); found != values_.end()) {
            return found->second;
        }
    }
    return "";
}

std::vector<double> ScanImageSettings::numbers(Names names) const {
    std::string list(text(names));
    std::ranges::replace_if(
        list, [](char c) { return c == '[' || c == ']' || c == ';' || c == ','; }, ' ');
    std::vector<double> found;
    for (const std::string& word : split(list, ' ')) {
        if (word == "true" || word == "false") {
            found.push_back(word == "true" ? 1 : 0);
        } else if (const auto value = to_number<double>(word)) {
            found.push_back(*value);
        }
    }
    return found;
}

std::optional<double> ScanImageSettings::number(Names names) const {
    const std::vector<double> all = numbers(names);
    return all.empty() || !std::isfinite(all[0]) ? std::nullopt : std::optional(all[0]);
}

std::optional<int64_t> ScanImageSettings::count(Names names) const {
    const double value = number(names).value_or(0);
    return value >= 1 && value <= INT32_MAX ? std::optional(static_cast<int64_t>(value))
                                            : std::nullopt;
}

std::vector<std::string> ScanImageSettings::words(Names names) const {
    const std::vector<std::string> pieces = split(text(names), '\'');
    std::vector<std::string> found;
    for (size_t n = 1; n + 1 < pieces.size(); n += 2) {
        found.push_back(pieces[n]);
    }
    return found;
}

} // namespace dicer::tiff
