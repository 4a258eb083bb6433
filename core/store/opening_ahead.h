#pragma once

#include "core/store/store.h"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace dicer {

// For remote objects that are opened one after another: keeps the next few on their way.
class OpeningAhead {
public:
    using Start = std::function<std::shared_ptr<Fetch>(int64_t number)>;

    OpeningAhead(int64_t count, Start start) : count_(count), start_(std::move(start)) {}

    // On any thread, once for each number. Hold the result while that object is opened.
    std::shared_ptr<Fetch> reach(int64_t number);

private:
    int64_t count_;
    Start start_;
    std::mutex mutex_;
    int64_t started_ = 0;
    std::map<int64_t, std::shared_ptr<Fetch>> waiting_;
};

// For files that are looked at in about this order. `paths` must outlive the result.
OpeningAhead opening_files(const std::vector<std::string>& paths);

// While these are held, the first few files below a folder on S3 come side by side, and are not
// fetched again.
std::vector<std::shared_ptr<Fetch>> open_folder_ahead(const Path& folder);

// Numbered keys, such as those of an array's chunks.
struct KeyList {
    int64_t count = 0;
    std::function<std::string(int64_t number)> key;
};

// Visits the keys in order, for as long as `visit` returns true. It takes little time to learn
// there whether the key exists.
void visit_keys(const Store& store, const KeyList& keys,
                const std::function<bool(int64_t number, const std::string& key)>& visit);

} // namespace dicer
