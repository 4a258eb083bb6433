#include "core/store/growing_file.h"

#include "core/system/buffer.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace dicer {
namespace {

// From start to end; those that touch are joined.
using WrittenRanges = std::map<int64_t, int64_t>;

void add_written(WrittenRanges& ranges, int64_t start, int64_t end) {
    auto next = ranges.upper_bound(start);
    if (next != ranges.begin() && std::prev(next)->second >= start) {
        start = (--next)->first;
    }
    for (; next != ranges.end() && next->first <= end; next = ranges.erase(next)) {
        end = std::max(end, next->second);
    }
    ranges.emplace(start, end);
}

// No write to a file that readers open is atomic, so two files take turns: one has the name and
// never changes, and the hidden one takes the writes. To be shown, that first gets what it missed
// during its own last turn. So each byte is written twice, however often the file is shown.
class GrowingFile : public GrowingUpload {
public:
    GrowingFile(Path path, bool syncs)
        : path_(std::move(path)), hidden_(path_.string() + ".partial"), syncs_(syncs) {}

    // A stream has too many files open to keep their descriptors.
    void write_at(int64_t offset, ConstBytes bytes) override {
        const std::scoped_lock lock(mutex_);
        File file = open_hidden();
        file.write_behind(offset, bytes);
        file.close();
        add_written(recent_, offset, offset + std::ssize(bytes));
        add_written(all_, offset, offset + std::ssize(bytes));
    }

    void show(int64_t offset, ConstBytes ending) override {
        File file = caught_up(max_array_bytes);
        file.write_at(offset, ending);
        seal(file);
        const bool was_shown = std::exchange(is_shown_, true);
        if (!change_places(was_shown) && was_shown) {
            caught_up(max_array_bytes).close(); // before any of that is written anew
        }
    }

    void cut_to(int64_t size) override {
        File file = caught_up(size);
        file.resize(size);
        file.close();
    }

    void finish() override {
        File file = caught_up(max_array_bytes);
        seal(file);
        std::filesystem::rename(hidden_, path_);
    }

private:
    // Under the lock.
    File open_hidden() {
        if (std::exchange(has_hidden_, true)) {
            return File::open_for_writing(hidden_);
        }
        create_directories(path_.parent_path());
        return File::create(hidden_);
    }

    File caught_up(int64_t size) {
        File file = [&] {
            const std::scoped_lock lock(mutex_);
            return open_hidden();
        }();
        if (missed_.empty()) {
            return file;
        }
        const File shown = File::open(path_);
        Buffer buffer;
        for (const auto& [start, end] : std::exchange(missed_, {})) {
            for (int64_t at = start; at < std::min(end, size); at += MiB) {
                const Bytes part = buffer.reserve(std::min(MiB, end - at));
                shown.read_at(at, part);
                file.write_behind(at, part);
            }
        }
        return file;
    }

    void seal(File& file) const {
        if (syncs_) {
            file.sync();
        }
        file.close();
    }

    // Returns false if the hidden file starts empty, as where a file cannot have two names.
    bool change_places(bool was_shown) {
        const Path spare = hidden_.string() + ".partial";
        const std::scoped_lock lock(mutex_);
        std::error_code no_link;
        if (was_shown) {
            create_hard_link(path_, spare, no_link);
        }
        std::filesystem::rename(hidden_, path_);
        has_hidden_ = was_shown && !no_link;
        missed_ = has_hidden_ ? recent_ : all_;
        recent_.clear();
        if (has_hidden_) {
            std::filesystem::rename(spare, hidden_);
        }
        return has_hidden_;
    }

    Path path_;
    Path hidden_;
    bool syncs_;
    bool is_shown_ = false;
    WrittenRanges missed_; // by the hidden file

    std::mutex mutex_;
    bool has_hidden_ = false;
    WrittenRanges recent_; // since the files last changed places
    WrittenRanges all_;
};

} // namespace

std::unique_ptr<GrowingUpload> growing_file(Path path, bool syncs) {
    return std::make_unique<GrowingFile>(std::move(path), syncs);
}

} // namespace dicer
