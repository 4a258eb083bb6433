#include "core/archive/site.h"
#include "core/vault/manifest.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <set>

namespace dicer {
namespace {

// Past this many, one sync of the file system takes less time than one for each.
constexpr int64_t most_separate_syncs = 64;

void make_folder(const Path& path) {
    if (mkdir(path.c_str(), ACCESSPERMS) != 0) {
        fail_on_errno(path.string(), "create");
    }
}

// Returns false if the name is taken.
bool move_to_free_name(const Path& from, const Path& to) {
    const auto move = [&] {
        return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
    };
    if (move()) {
        return true;
    }
    if (errno == ENOENT) {
        create_directories(to.parent_path());
        if (move()) {
            return true;
        }
    }
    if (errno != EEXIST && errno != EINVAL && errno != ENOSYS) {
        fail_on_errno(to.string(), "create");
    }
    if (is_present(to)) {
        return false;
    }
    create_directories(to.parent_path());
    std::filesystem::rename(from, to); // as on NFS, where the look just now has to do
    return true;
}

class LocalSite : public Site {
public:
    LocalSite(const Path& folder, bool syncs) : root_(folder), syncs_(syncs) {
        name_ = folder;
        store_ = directory_store(folder, syncs);
    }

    std::vector<FolderEntry> entries(const std::string& folder) const override {
        const Path path = root_ / folder;
        return is_directory(path) ? entries_in(path) : std::vector<FolderEntry>{};
    }

    bool has(const std::string& stored) const override { return is_present(root_ / stored); }

    void lock(const std::optional<Share>& share) override {
        if (create_directories(root_)) {
            sync_each({folder_of(root_)});
        }
        root_lock_ = locked(File::open(root_), share ? LOCK_SH : LOCK_EX);
    }

    void begin_work(const std::string& tag) override {
        const Path work = root_ / vault_work_key;
        create_directories(work);
        own_lock_ = locked(File::open_for_writing(work / (tag + ".lock")), LOCK_EX);
        staging_ = work / (tag + ".partial");
        remove_all(staging_);
        make_folder(staging_);
        sync_each({root_});
    }

    void end_work() override {
        own_lock_.reset();
        remove_all(root_ / vault_work_key);
        sync_each({root_});
    }

    Path spill_folder() const override { return staging_; }

    Staged place_for(const std::string& target) override {
        return {.target = target, .path = staging_ / std::to_string(staged_count_++)};
    }

    Staged stage(const std::string& target, std::shared_ptr<const MemoryStore> files) override {
        Staged staged = place_for(target);
        staged.files = std::ssize(files->files());
        try {
            write_out(*files, staged.path);
        } catch (...) {
            discard(staged);
            throw;
        }
        return staged;
    }

    void discard(const Staged& staged) const override {
        std::error_code ignored; // the work folder goes in the end
        remove_all(staged.path, ignored);
        remove(Path(staged.path) += ".partial", ignored);
    }

    void remove_remains(const std::string& /*target*/) const override {}

    void secure(std::span<const Staged> staged) const override {
        int64_t files = 0;
        for (const Staged& each : staged) {
            files += each.files;
        }
        if (!syncs_ || files > most_separate_syncs) {
            return sync_all();
        }
        std::set<Path> paths;
        for (const Staged& each : staged) {
            paths.insert(each.path);
            if (is_directory(each.path)) {
                paths.insert(std::filesystem::recursive_directory_iterator(each.path), {});
            }
        }
        sync_each(paths);
    }

    std::vector<bool> publish(std::span<const Staged> staged,
                              const std::vector<std::string>& folders) const override {
        std::set<Path> changed{root_ / vault_work_key};
        // What the journal is about to do must be known before it is done.
        sync_each(changed);
        const auto note_folders_above = [&](std::string_view path) {
            do {
                path = folder_part(path);
            } while (syncs_ && changed.insert(root_ / path).second);
        };
        for (const std::string& folder : folders) {
            create_directories(root_ / folder);
            note_folders_above(folder);
        }
        std::vector<bool> is_published;
        for (const Staged& each : staged) {
            is_published.push_back(move_to_free_name(each.path, root_ / each.target));
            note_folders_above(each.target);
        }
        sync_each(changed);
        return is_published;
    }

    void replace(const Staged& staged) const override {
        sync_each({staged.path});
        std::filesystem::rename(staged.path, root_ / staged.target);
        sync_each({root_});
    }

private:
    // Where the file system has no locks, the refusal to replace a name has to do.
    File locked(File file, int kind) const {
        if (flock(file.descriptor(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            fail("{} is being written by another process", name_);
        }
        return file;
    }

    static void write_out(const MemoryStore& files, const std::string& root) {
        std::set<std::string> folders;
        for (const auto& [key, bytes] : files.files()) {
            const std::string path = join_keys(root, key);
            for (size_t end = root.size(); end < path.size(); end = path.find('/', end + 1)) {
                if (const auto [folder, is_new] = folders.emplace(path, 0, end); is_new) {
                    make_folder(*folder);
                }
            }
            write_file(path, *bytes);
        }
    }

    void sync_all() const {
        if (syncs_ && syncfs(root_lock_->descriptor()) != 0) {
            fail_on_errno(name_, "sync");
        }
    }

    void sync_each(const std::set<Path>& paths) const {
        if (!syncs_ || std::ssize(paths) > 4 * most_separate_syncs) {
            return sync_all();
        }
        for (const Path& path : paths) {
            File::open(path).sync();
        }
    }

    Path root_;
    bool syncs_;
    std::optional<File> root_lock_;
    std::optional<File> own_lock_;
    Path staging_;
    std::atomic<int64_t> staged_count_ = 0;
};

} // namespace

std::unique_ptr<Site> local_site(const Path& folder, bool syncs) {
    return std::make_unique<LocalSite>(folder, syncs);
}

} // namespace dicer
