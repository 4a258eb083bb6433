// What a run of `archive` has done, and what needs attention.
#pragma once

#include "core/dataset/json.h"

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace dicer {

// Of the source's files, whatever this run did with them, and of the vault's.
struct TreeCounts {
    int64_t files = 0;
    int64_t bytes = 0;
    int64_t folders = 0;
    int64_t links = 0;
    int64_t only_in_vault = 0;
    int64_t not_restorable = 0;
};

// Of the files that this run has stored.
struct StoredCounts {
    int64_t converted = 0;
    int64_t outputs = 0;
    int64_t copied = 0;
    int64_t unconverted_images = 0; // among the copies
    int64_t new_versions = 0;
    int64_t source_bytes = 0;
    int64_t stored_bytes = 0;

    void add(const StoredCounts& more);
};

struct Remark {
    std::string path;
    std::string text;
};

// One step of a dry run.
struct PlannedStep {
    std::string action;
    std::string path;
    std::string stored;
    int64_t files = 1;
    bool is_new_version = false;
};

struct ArchiveReport {
    TreeCounts tree;
    StoredCounts stored;
    int64_t failed = 0;       // names that are not in the vault
    int64_t failed_files = 0; // those of them that count among the tree's files
    // The first of each.
    std::vector<Remark> problems;
    std::vector<Remark> notices;

    int64_t unchanged() const;
};

// Any thread may use it. It calls its listeners one at a time.
class ArchiveLog {
public:
    std::function<void(const Remark&)> on_problem;
    std::function<void(const Remark&)> on_notice;
    std::function<void(const PlannedStep&)> on_step;

    // Messages name files from below this folder.
    void set_tree(const std::string& root) { prefix_ = root.ends_with('/') ? root : root + "/"; }
    // Also without advice on the options of `convert`.
    std::string shortened(std::string text) const;

    // Counts once for each path.
    void fail(const std::string& path, const std::string& why, bool is_file = true);
    bool has_failed(const std::string& path) const;
    void notice(const std::string& path, const std::string& text);
    // For what many conversions may say alike: each is said once, and only the first few.
    void mention(const std::string& path, const std::string& text);
    void plan(const PlannedStep& step);
    void count(const StoredCounts& more);
    void set_counts(const TreeCounts& tree);

    ArchiveReport report() const;
    // What another process of the team has stored, and its notices.
    Json share_json() const;
    void add_share(const Json& share);

private:
    mutable std::mutex mutex_;
    std::string prefix_;
    ArchiveReport report_;
    std::set<std::string> failed_;
    std::set<std::string> mentioned_;
};

} // namespace dicer
