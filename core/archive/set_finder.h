// Decides which of the files that are to be stored go into an output together.
#pragma once

#include "core/archive/series_rule.h"
#include "core/archive/tree_walk.h"
#include "core/vault/original.h"

#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace dicer {

// Files that become one output.
struct FileSet {
    OriginalName original;
    const Format* format = nullptr;
    std::vector<const TreeFile*> pending; // those in the folder where it was found; at least one
    std::string stem;                     // of the output's path in the vault
    std::string namesake;                 // the path that it is named after
    int64_t files_ahead = 0;              // in folders that the walk has yet to enter
};

// A set, or one file.
struct StoreTask {
    const TreeFolder* folder = nullptr;
    const TreeFile* file = nullptr;
    std::unique_ptr<FileSet> set;
    std::string objection; // to converting that file
};

class SetFinder {
public:
    // Without `looks_ahead`, a set does not keep files in other folders from being stored alone.
    // `takes_samples` is as in `read_headers`.
    SetFinder(Path tree, std::span<const SeriesRule> rules, bool looks_ahead, bool takes_samples,
              ArchiveLog& log)
        : tree_(std::move(tree)), rules_(rules), looks_ahead_(looks_ahead),
          takes_samples_(takes_samples), log_(log) {}

    // For folders in the order of the walk. It reads headers, and reserves each name. The tasks
    // point into the folders.
    std::vector<StoreTask> tasks_for(std::vector<FolderContents>& folders, const Context& context);
    // Of those folders' files, the ones that went with a set in an earlier folder.
    std::vector<const TreeFile*> take_stored_earlier() {
        return std::exchange(stored_earlier_, {});
    }

private:
    struct Survey;

    void find_sets(Survey& survey, const Context& context);
    void add_single_files(Survey& survey);
    void find_series(Survey& survey, const SeriesRule& rule, const Context& context);
    void find_image_folder(Survey& survey, const Context& context);
    void find_by_headers(Survey& survey);
    void find_groups(Survey& survey, const Context& context);
    void add_set(Survey& survey, FileSet set, TreeFolder& home, const std::string& name);

    Path tree_;
    std::span<const SeriesRule> rules_;
    bool looks_ahead_;
    bool takes_samples_;
    ArchiveLog& log_;
    std::unordered_set<std::string> claimed_; // by a set, until the walk has passed them
    std::vector<const TreeFile*> stored_earlier_;
    std::set<std::pair<const SeriesRule*, SeriesKey>> tried_series_; // that span folders
};

} // namespace dicer
