#include "formats/publication.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace dicer {
namespace {

namespace fs = std::filesystem;

Path partial_name(const Path& destination) { return destination.string() + ".partial"; }

bool is_present(const Path& path) { return fs::exists(fs::symlink_status(path)); }

bool holds(const Path& outer, const Path& inner) {
    std::error_code absent;
    for (Path at = fs::weakly_canonical(fs::absolute(inner), absent); at.has_relative_path();
         at = at.parent_path()) {
        if (fs::equivalent(outer, at, absent)) {
            return true;
        }
    }
    return false;
}

File locked(const Path& path) {
    File file = File::open(path);
    // Where the file system has no locks, the exclusive creation of the name has to do.
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        fail("{} is being written by another process", path.string());
    }
    return file;
}

void create_new(const Path& path, bool is_folder) {
    const int result = is_folder
                           ? mkdir(path.c_str(), 0777)
                           : open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (result < 0) {
        fail_on_errno(path.string(), "create");
    }
    if (!is_folder) {
        close(result);
    }
}

void sync_tree(const Path& root) {
    if (fs::is_directory(root)) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
            File::open(entry.path()).sync();
        }
    }
    File::open(root).sync();
}

} // namespace

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

void check_destination(const Path& destination, const OutputFormat& format, bool overwrite,
                       const std::vector<Path>& sources) {
    if (!fs::is_directory(folder_of(destination))) {
        fail("{}: the folder {} does not exist", destination.string(),
             folder_of(destination).string());
    }
    const Path companion = destination.string() + std::string(format.companion);
    if (is_present(companion) && !is_present(destination) &&
        !(overwrite && format.is_replaceable(destination, true))) {
        fail("{} already exists, and is in the way of this output's descriptor",
             companion.string());
    }
    for (const Path& path : {destination, partial_name(destination)}) {
        const bool finished = path == destination;
        if (!is_present(path)) {
            continue;
        }
        for (const Path& source : sources) {
            if (holds(path, source)) {
                fail("{} is or holds the source {}; choose another name", path.string(),
                     source.string());
            }
        }
        const bool right_kind =
            format.is_folder ? fs::is_directory(path) : fs::is_regular_file(path);
        if (!right_kind || !format.is_replaceable(path, finished)) {
            fail("{} exists and is not a {} output, so even --overwrite leaves it alone; remove it "
                 "yourself or "
                 "choose another name",
                 path.string(), format.name);
        }
        if (!overwrite) {
            fail("{} already exists{}; add --overwrite to replace it", path.string(),
                 finished ? "" : ", from a run that has not finished");
        }
    }
}

Publication::Publication(Path destination, const OutputFormat& format, bool overwrite)
    : destination_(std::move(destination)), partial_(partial_name(destination_)),
      companion_(format.companion), overwrite_(overwrite) {
    if (overwrite && is_present(partial_)) {
        const File stale = locked(partial_);
        fs::remove_all(partial_);
    }
    create_new(partial_, format.is_folder);
    lock_ = locked(partial_);
}

Publication::~Publication() {
    if (!kept_) {
        std::error_code ignored;
        fs::remove_all(partial_, ignored);
        fs::remove(partial_.string() + companion_, ignored);
    }
}

void Publication::publish(bool sync) {
    const Path companion = partial_.string() + companion_;
    const Path final_companion = destination_.string() + companion_;
    if (sync) {
        sync_tree(partial_);
        File::open(companion).sync();
    }
    keep();
    const bool replaces = is_present(destination_);
    if (replaces && !overwrite_) {
        fail("{} appeared during the conversion; the new output is {}", destination_.string(),
             partial_.string());
    }
    // A folder cannot be renamed over another that has contents.
    const Path old = fmt::format("{}.old-{}", destination_.string(), getpid());
    const bool moves_aside = replaces && fs::is_directory(partial_);
    if (moves_aside) {
        fs::rename(destination_, old);
    }
    // An old descriptor must never be seen beside the new storage.
    if (!companion_.empty()) {
        fs::remove(final_companion);
    }
    fs::rename(partial_, destination_);
    if (!companion_.empty()) {
        fs::rename(companion, final_companion);
    }
    if (sync) {
        File::open(folder_of(destination_)).sync();
    }
    if (moves_aside) {
        fs::remove_all(old);
    }
}

} // namespace dicer
