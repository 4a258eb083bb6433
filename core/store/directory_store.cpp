#include "core/array/text.h"
#include "core/store/growing_file.h"
#include "core/store/store.h"
#include "core/system/resources.h"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace dicer {
namespace {

// A stream has a whole slab of shards open; past this many they reopen their file for each write.
int64_t most_open_files() {
    static const int64_t most = allowed_files() / 4;
    return most;
}

std::atomic<int> open_uploads = 0;

// Grows under a temporary name.
class FileUpload : public Upload {
public:
    FileUpload(Path path, bool syncs)
        : path_(std::move(path)), syncs_(syncs), keeps_file_(++open_uploads <= most_open_files()) {}
    FileUpload(const FileUpload&) = delete;
    FileUpload& operator=(const FileUpload&) = delete;
    ~FileUpload() override { --open_uploads; }

    void write_at(int64_t offset, ConstBytes bytes) override {
        const auto file = opened();
        file->write_behind(offset, bytes);
        if (!keeps_file_) {
            file->close();
        }
    }

    void finish() override {
        const auto file = opened();
        if (syncs_) {
            file->sync();
        }
        file->close();
        std::filesystem::rename(working_name(), path_);
    }

private:
    Path working_name() const { return path_.string() + ".partial"; }

    std::shared_ptr<File> opened() {
        const std::scoped_lock lock(mutex_);
        if (file_) {
            return file_;
        }
        if (!is_created_) {
            std::filesystem::create_directories(path_.parent_path());
        }
        auto file = std::make_shared<File>(is_created_ ? File::open_for_writing(working_name())
                                                       : File::create(working_name()));
        is_created_ = true;
        file_ = keeps_file_ ? file : nullptr;
        return file;
    }

    Path path_;
    bool syncs_;
    bool keeps_file_;
    std::mutex mutex_;
    bool is_created_ = false;
    std::shared_ptr<File> file_;
};

class DirectoryStore : public Store {
public:
    DirectoryStore(Path root, bool syncs) : root_(std::move(root)), syncs_(syncs) {}

    std::optional<StoredObject> open(const std::string& key) const override {
        auto found = File::open_if_present(root_ / key);
        if (!found) {
            refuse_broken_link(key);
            return std::nullopt;
        }
        const auto file = std::make_shared<const File>(std::move(*found));
        return StoredObject{file->size(),
                            [file](int64_t offset, Bytes out) { file->read_at(offset, out); }};
    }

    std::vector<std::string> folders(const std::string& key) const override {
        std::vector<std::string> names;
        for (const auto& entry : std::filesystem::directory_iterator(root_ / key)) {
            if (entry.is_directory()) {
                names.push_back(entry.path().filename());
            }
        }
        std::ranges::sort(names, naturally_before);
        return names;
    }

    bool list(const std::function<void(const std::string& key)>& visit) const override {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(
                 root_, std::filesystem::directory_options::follow_directory_symlink)) {
            if (std::error_code broken_link; !entry.is_directory(broken_link)) {
                visit(entry.path().lexically_relative(root_));
            }
        }
        return true;
    }

    bool suits_partial_reads() const override { return true; }

    std::string name(const std::string& key) const override {
        return key.empty() ? root_ : root_ / key;
    }

    std::unique_ptr<Upload> create(const std::string& key) const override {
        return std::make_unique<FileUpload>(root_ / key, syncs_);
    }

    std::unique_ptr<GrowingUpload> create_growing(const std::string& key) const override {
        return growing_file(root_ / key, syncs_);
    }

    void remove(const std::string& key) const override { std::filesystem::remove(root_ / key); }

private:
    // git-annex and the like leave one for content that was not fetched, which is not fill.
    void refuse_broken_link(const Path& key) const {
        Path deepest = key;
        std::error_code absent;
        while (!deepest.empty() && !exists(symlink_status(root_ / deepest, absent))) {
            deepest = deepest.parent_path();
        }
        if (const Path path = root_ / deepest;
            !deepest.empty() && is_symlink(path, absent) && !exists(path, absent)) {
            damaged("{} is a link to {}, which is missing", path.string(),
                    read_symlink(path).string());
        }
    }

    Path root_;
    bool syncs_;
};

} // namespace

std::shared_ptr<const Store> directory_store(const Path& root, bool syncs) {
    return std::make_shared<DirectoryStore>(root, syncs);
}

} // namespace dicer
