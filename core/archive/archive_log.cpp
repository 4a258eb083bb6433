#include "core/archive/archive_log.h"

#include <algorithm>

namespace dicer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredCounts, converted, outputs, copied, unconverted_images,
                                   new_versions, source_bytes, stored_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remark, path, text)

namespace {

constexpr size_t most_kept_remarks = 10000;
constexpr size_t most_mentions = 20;

} // namespace

void StoredCounts::add(const StoredCounts& more) {
    converted += more.converted;
    outputs += more.outputs;
    copied += more.copied;
    unconverted_images += more.unconverted_images;
    new_versions += more.new_versions;
    source_bytes += more.source_bytes;
    stored_bytes += more.stored_bytes;
}

int64_t ArchiveReport::unchanged() const {
    return std::max<int64_t>(0, tree.files - stored.converted - stored.copied - failed_files);
}

std::string ArchiveLog::shortened(std::string text) const {
    for (size_t at = 0; prefix_.size() > 1 && (at = text.find(prefix_, at)) != std::string::npos;) {
        text.erase(at, prefix_.size());
    }
    text.erase(std::min(text.size(), text.find("; --")));
    return text;
}

void ArchiveLog::fail(const std::string& path, const std::string& why, bool is_file) {
    const std::scoped_lock lock(mutex_);
    if (!failed_.insert(path).second) {
        return;
    }
    ++report_.failed;
    report_.failed_files += is_file ? 1 : 0;
    const Remark problem{path, shortened(why)};
    on_problem(problem);
    if (report_.problems.size() < most_kept_remarks) {
        report_.problems.push_back(problem);
    }
}

bool ArchiveLog::has_failed(const std::string& path) const {
    const std::scoped_lock lock(mutex_);
    return failed_.contains(path);
}

void ArchiveLog::notice(const std::string& path, const std::string& text) {
    const std::scoped_lock lock(mutex_);
    const Remark notice{path, shortened(text)};
    on_notice(notice);
    if (report_.notices.size() < most_kept_remarks) {
        report_.notices.push_back(notice);
    }
}

void ArchiveLog::mention(const std::string& path, const std::string& text) {
    std::unique_lock lock(mutex_);
    if (mentioned_.size() < most_mentions && mentioned_.insert(text).second) {
        lock.unlock();
        notice(path, text);
    }
}

void ArchiveLog::plan(const PlannedStep& step) {
    const std::scoped_lock lock(mutex_);
    on_step(step);
}

void ArchiveLog::count(const StoredCounts& more) {
    const std::scoped_lock lock(mutex_);
    report_.stored.add(more);
}

void ArchiveLog::set_counts(const TreeCounts& tree) {
    const std::scoped_lock lock(mutex_);
    report_.tree = tree;
}

ArchiveReport ArchiveLog::report() const {
    const std::scoped_lock lock(mutex_);
    return report_;
}

Json ArchiveLog::share_json() const {
    const std::scoped_lock lock(mutex_);
    return {{"stored", report_.stored}, {"notices", report_.notices}};
}

void ArchiveLog::add_share(const Json& share) {
    count(share.at("stored").get<StoredCounts>());
    for (const Remark& each : share.at("notices").get<std::vector<Remark>>()) {
        notice(each.path, each.text);
    }
}

} // namespace dicer
