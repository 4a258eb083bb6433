#include "core/archive/series_rule.h"

#include "core/array/text.h"
#include "core/dataset/series/series.h"
#include "core/store/store.h"

#include <fnmatch.h>

#include <algorithm>

namespace dicer {
namespace {

constexpr const char* wildcards = "*?";

size_t depth_of(std::string_view path) { return std::ranges::count(path, '/') + 1; }

// Of a path that has at least so many.
std::string last_parts(const std::string& path, size_t count) {
    size_t start = path.size();
    for (; count > 0 && start != std::string::npos; --count) {
        start = start == 0 ? std::string::npos : path.rfind('/', start - 1);
    }
    return path.substr(start + 1);
}

// What is left of a name without its axes' values, which are found by the text around them.
// A plate is known by what comes before them: the rest is often one file's own, as in Seq0007.
std::string without_values(std::string name, const NamePattern& pattern,
                           const std::vector<std::string>& values) {
    size_t limit = name.size();
    for (size_t n = values.size(); n-- > 0;) {
        const std::string& before = pattern.literals[n];
        const std::string& after = pattern.literals[n + 1];
        const std::string lead = before.substr(before.find_last_of(wildcards) + 1);
        const std::string sought =
            lead + values[n] + after.substr(0, after.find_first_of(wildcards));
        const size_t at = lower_case(name).rfind(lower_case(sought), limit);
        if (at != std::string::npos) {
            name.erase(at + lead.size(), values[n].size());
            limit = at;
        }
    }
    return pattern.takes_wells ? name.substr(0, limit) : name;
}

} // namespace

SeriesRule::SeriesRule(std::string pattern, const std::string& typed_tree, Path tree)
    : text_(std::move(pattern)), tree_(std::move(tree)) {
    whole_ = Path(text_).lexically_normal();
    if (const std::string root = (Path(typed_tree) / "").lexically_normal();
        whole_.starts_with(root)) {
        whole_.erase(0, root.size());
    }
    whole_ = Path(whole_).relative_path();
    if (is_directory(tree_ / whole_)) {
        whole_ = Path(whole_) / "*";
    }
    if (!is_series_name(whole_)) {
        fail("--series: '{}' has no {{axis}} and no wildcard, and is no folder of {}", text_,
             typed_tree);
    }
    pattern_ = parse_name_pattern(whole_);
    pattern_.takes_wells = names_wells(pattern_);
    depth_ = depth_of(whole_);
    if (!pattern_.axes.empty()) {
        own_depth_ = depth_ - depth_of(pattern_.literals[0]) + 1;
    }
}

std::optional<SeriesKey> SeriesRule::series_of(const std::string& path) const {
    const std::string name =
        last_parts(depth_ <= depth_of(path) ? path : (tree_ / path).string(), depth_);
    if (depth_of(path) < own_depth_ || last_parts(path, 1).starts_with('.')) {
        return std::nullopt;
    }
    SeriesKey series{.folder = path.substr(0, path.size() - last_parts(path, own_depth_).size())};
    if (!series.folder.empty()) {
        series.folder.pop_back();
    }
    if (pattern_.axes.empty()) {
        const bool fits =
            fnmatch(whole_.c_str(), name.c_str(), FNM_CASEFOLD | FNM_NOESCAPE | FNM_PATHNAME) == 0;
        return fits ? std::optional(series) : std::nullopt;
    }
    const std::vector<std::string> values = match_pattern(pattern_, name, true);
    if (values.empty()) {
        return std::nullopt;
    }
    const std::string& telling = pattern_.takes_wells ? pattern_.literals[0] : whole_;
    if (telling.find_first_of(wildcards) != std::string::npos) {
        series.group = without_values(name, pattern_, values);
    }
    return series;
}

std::string SeriesRule::pattern_of(const SeriesKey& series) const {
    return join_keys(series.folder, last_parts(whole_, own_depth_));
}

std::vector<std::string> SeriesRule::files_of(const SeriesKey& series) const {
    NamePattern own = parse_name_pattern(last_parts(whole_, own_depth_));
    own.literals[0].insert(0, (tree_ / series.folder / "").string());
    std::vector<std::string> files;
    for (const std::string& found : list_matches(own)) {
        std::string path = Path(found).lexically_relative(tree_);
        if (series_of(path) == series && is_regular_file(std::filesystem::symlink_status(found))) {
            files.push_back(std::move(path));
        }
    }
    return files;
}

} // namespace dicer
