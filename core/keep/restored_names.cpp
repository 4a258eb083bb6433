#include "core/keep/restored_names.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

namespace dicer {

void refuse_taken_name(const Path& path) {
    if (is_present(path)) {
        fail("{} already exists, and restore replaces nothing; choose another folder",
             path.string());
    }
}

void rename_to_new_name(const Path& from, const Path& to) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
        return;
    }
    const int cause = errno;
    refuse_taken_name(to);
    if (cause != EINVAL && cause != ENOSYS) {
        errno = cause;
        fail_on_errno(to.string(), "create");
    }
    std::filesystem::rename(from, to); // as on NFS, where the look just now has to do
}

void set_time_and_mode(const Path& path, const Listed& listed) {
    if (listed.modified) {
        const timespec time{listed.modified->seconds, listed.modified->nanoseconds};
        const std::array times{time, time};
        if (utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0) {
            fail_on_errno(path.string(), "set the time");
        }
    }
    if (listed.mode && listed.kind != Listed::Kind::link) {
        chmod(path.c_str(), static_cast<mode_t>(*listed.mode)); // not every file system has modes
    }
}

File locked_folder(const Path& path) {
    File folder = File::open(path);
    if (flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        fail("{} is being written by another process", path.string());
    }
    return folder;
}

void sync_file_system(const File& within) {
    if (syncfs(within.descriptor()) != 0) {
        fail_on_errno(within.name(), "sync");
    }
}

} // namespace dicer
