// A --series pattern, applied throughout a tree.
#pragma once

#include "core/dataset/series/listing.h"
#include "core/system/file.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer {

// The series that a file belongs to.
struct SeriesKey {
    std::string folder; // in the tree; it holds them all
    std::string group;  // tells apart the series that wildcards let one pattern match there

    auto operator<=>(const SeriesKey&) const = default;
};

// It is held against the end of each file's path, so one with no slash applies in every folder.
class SeriesRule {
public:
    // `typed_tree` is the tree as the user named it, which the pattern may start with.
    SeriesRule(std::string pattern, const std::string& typed_tree, Path tree);

    const std::string& text() const { return text_; }
    std::optional<SeriesKey> series_of(const std::string& path) const;
    // Whether a series lies in several folders, as with t{t}/z{z}.tif.
    bool spans_folders() const { return own_depth_ > 1; }
    // Of one series, from the tree's root.
    std::string pattern_of(const SeriesKey& series) const;
    // Looks for its files on the disk.
    std::vector<std::string> files_of(const SeriesKey& series) const;

private:
    std::string text_;
    Path tree_;
    std::string whole_;
    NamePattern pattern_;
    size_t depth_ = 1;
    size_t own_depth_ = 1; // from the first part that has an axis
};

} // namespace dicer
