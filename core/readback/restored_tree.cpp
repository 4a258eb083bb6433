#include "core/readback/restored_tree.h"

#include "core/keep/restored_names.h"
#include "core/vault/stored_digest.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace dicer {
namespace {

// Empty if nothing has the name.
std::optional<struct stat> own_status(const Path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0) {
        return status;
    }
    if (errno != ENOENT) {
        fail_on_errno(path.string(), "open");
    }
    return std::nullopt;
}

[[noreturn]] void fail_for_other_contents(const Path& path) {
    fail("{} already exists and differs, and restore replaces nothing; choose another folder",
         path.string());
}

} // namespace

RestoredTree::RestoredTree(Path root) : root_(std::move(root)) {
    create_directories(root_);
    // The tree may itself hold the stage of a restore into some other folder.
    stage_ = root_ / fmt::format(".dicer-restore-{:x}.partial", own_status(root_ / ".")->st_ino);
    if (mkdir(stage_.c_str(), S_IRWXU) != 0) {
        if (errno != EEXIST) {
            fail_on_errno(stage_.string(), "create");
        }
        if (!is_directory(symlink_status(stage_))) {
            fail_for_other_contents(stage_);
        }
        goes_on_ = true;
    }
    lock_ = locked_folder(stage_);
    for (const auto& left : std::filesystem::directory_iterator(stage_)) {
        remove(left.path());
    }
}

void RestoredTree::admit(const std::string& path) {
    const std::string_view folder = folder_part(path);
    if (folder == admitted_folder_) {
        return;
    }
    Path place = root_;
    for (const Path& part : Path(folder)) {
        place /= part;
        if (!is_directory(symlink_status(place)) || equivalent(place, stage_)) {
            fail("{} cannot come back, as {} is no folder of its own", (root_ / path).string(),
                 place.string());
        }
    }
    admitted_folder_ = folder;
}

// A folder that was there keeps its own time and mode, unless a restore made it.
bool RestoredTree::add_folder(const Listed& folder) {
    const Path place = root_ / folder.name;
    const auto open_mode = static_cast<mode_t>(folder.mode.value_or(ACCESSPERMS) | S_IRWXU);
    const auto there = own_status(place);
    if (!there) {
        if (mkdir(place.c_str(), open_mode) != 0) {
            fail_on_errno(place.string(), "create");
        }
    } else if (!S_ISDIR(there->st_mode)) {
        fail_for_other_contents(place);
    } else if (goes_on_ ||
               folder.modified == FileTime{there->st_mtim.tv_sec, there->st_mtim.tv_nsec}) {
        chmod(place.c_str(), open_mode); // if this fails, so do the writes that need it
    } else {
        return false;
    }
    folders_.push_back(folder);
    return !there;
}

bool RestoredTree::add_link(const Listed& link) {
    const Path place = root_ / link.name;
    if (const auto there = own_status(place)) {
        if (!S_ISLNK(there->st_mode) || read_symlink(place).string() != link.target) {
            fail_for_other_contents(place);
        }
        return false;
    }
    const Path waiting = new_waiting_place();
    if (symlink(link.target.c_str(), waiting.c_str()) != 0) {
        fail_on_errno(place.string(), "create");
    }
    publish(waiting, link);
    return true;
}

bool RestoredTree::has_file(const Listed& file, const std::string& sha256) const {
    const Path place = root_ / file.name;
    const auto there = own_status(place);
    if (there && (!S_ISREG(there->st_mode) || there->st_size != file.size ||
                  sha256_of(range_of(File::open(place), 0, file.size)) != sha256)) {
        fail_for_other_contents(place);
    }
    return there.has_value();
}

Path RestoredTree::new_waiting_place() const {
    return stage_ / fmt::format("{}.partial", waiting_places_++);
}

void RestoredTree::sync(const std::vector<Path>& waiting) const {
    if (std::ssize(waiting) > most_synced_files) {
        return sync_file_system(*lock_);
    }
    for (const Path& path : waiting) {
        File::open(path).sync();
    }
}

void RestoredTree::publish(const Path& waiting, const Listed& listed) const {
    set_time_and_mode(waiting, listed);
    rename_to_new_name(waiting, root_ / listed.name);
}

void RestoredTree::finish(const std::function<void(const std::string& problem)>& on_problem) {
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
        try {
            set_time_and_mode(root_ / folder->name, *folder);
        } catch (const SystemError& error) {
            on_problem(error.what());
        }
    }
    remove_all(stage_);
    const File root = File::open(root_);
    if (!folders_.empty()) {
        sync_file_system(root);
    }
    root.sync();
}

} // namespace dicer
