#include "core/store/opening_ahead.h"

#include "core/store/files.h"
#include "core/store/http.h"

#include <algorithm>
#include <utility>

namespace dicer {

std::shared_ptr<Fetch> OpeningAhead::reach(int64_t number) {
    constexpr int64_t most_ahead = 48;
    const std::scoped_lock lock(mutex_);
    for (; started_ < std::min(count_, number + most_ahead); ++started_) {
        if (auto fetch = start_(started_)) {
            waiting_[started_] = std::move(fetch);
        }
    }
    auto reached = waiting_.extract(number);
    return reached.empty() ? nullptr : std::move(reached.mapped());
}

OpeningAhead opening_files(const std::vector<std::string>& paths) {
    const bool are_remote = !paths.empty() && is_url(paths[0]);
    return {are_remote ? std::ssize(paths) : 0,
            [&paths](int64_t n) { return open_file_ahead(paths[n]); }};
}

std::vector<std::shared_ptr<Fetch>> open_folder_ahead(const Path& folder) {
    constexpr size_t most_held = 24;
    std::vector<std::shared_ptr<Fetch>> held;
    if (!is_s3(folder)) {
        return held;
    }
    try {
        all_files_in(folder, [&](const Path& key) {
            held.push_back(open_file_ahead(folder / key));
            return held.size() < most_held;
        });
    } catch (const SystemError&) {
        held.clear(); // the reader does without, or meets the fault itself
    }
    return held;
}

void visit_keys(const Store& store, const KeyList& keys,
                const std::function<bool(int64_t number, const std::string& key)>& visit) {
    OpeningAhead ahead(store.is_remote() ? keys.count : 0, [&](int64_t number) {
        return store.open_ahead(keys.key(number), {.size = 1});
    });
    for (int64_t number = 0; number < keys.count; ++number) {
        if (const auto held = ahead.reach(number); !visit(number, keys.key(number))) {
            return;
        }
    }
}

} // namespace dicer
