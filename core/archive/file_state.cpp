#include "core/archive/file_state.h"

#include "core/vault/vault_entry.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>
#include <thread>

namespace dicer {
namespace {

// Linux stamps files by a clock that ticks at least every 10 ms. FAT counts in steps of 2 s.
constexpr std::chrono::milliseconds fine_tick{20};
constexpr std::chrono::milliseconds coarse_tick{2000};

bool is_recent(const timespec& time) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const auto seconds = std::chrono::seconds(time.tv_sec);
    if (abs(std::chrono::floor<std::chrono::seconds>(now) - seconds) > 2 * coarse_tick) {
        return false;
    }
    return abs(now - seconds - std::chrono::nanoseconds(time.tv_nsec)) <
           (time.tv_nsec == 0 ? coarse_tick : fine_tick);
}

std::optional<FileState> state_at(int folder, const Path& place, const std::string& path) {
    struct stat status {};
    if (fstatat(folder, place.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno == ENOENT) {
            return std::nullopt;
        }
        fail_on_errno(path, "open");
    }
    FileState state{.listed = {.name = path,
                               .modified = FileTime{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                               .mode = status.st_mode & ACCESSPERMS}};
    if (S_ISREG(status.st_mode)) {
        state.listed.size = status.st_size;
        state.stamp = fmt::format("{}@{}.{:09}", status.st_ino, status.st_ctim.tv_sec,
                                  status.st_ctim.tv_nsec);
        state.is_fresh = is_recent(status.st_ctim);
    } else if (S_ISDIR(status.st_mode)) {
        state.listed.kind = Listed::Kind::folder;
    } else if (S_ISLNK(status.st_mode)) {
        state.listed.kind = Listed::Kind::link;
    } else {
        fail("it is a pipe, a socket or a device, which has no contents to store");
    }
    return state;
}

[[noreturn]] void fail_for_change(const std::string& path) {
    throw SystemError(
        fmt::format("{} changed while it was read; archive it again once it is complete", path));
}

FileState state_of_file(const Path& tree, const std::string& path) {
    std::optional<FileState> state = state_at(AT_FDCWD, tree / path, path);
    if (!state || state->listed.kind != Listed::Kind::file) {
        fail_for_change(path);
    }
    return std::move(*state);
}

} // namespace

std::vector<std::string> names_in_folder(const Path& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing) {
        fail_on_errno(folder.string(), "list");
    }
    std::vector<std::string> names;
    const auto next_entry = [&] {
        errno = 0; // only this tells a failure from the end
        return readdir(listing.get());
    };
    for (const dirent* entry = next_entry(); entry != nullptr; entry = next_entry()) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    if (errno != 0) {
        fail_on_errno(folder.string(), "list");
    }
    std::ranges::sort(names);
    return names;
}

std::optional<FileState> state_in(const File& folder, const std::string& path) {
    const Path name = name_part(path);
    std::optional<FileState> state = state_at(folder.descriptor(), name, path);
    if (state && state->listed.kind == Listed::Kind::link) {
        state->listed.target = read_symlink(folder.name() / name);
    }
    return state;
}

FileState state_before_reading(const Path& tree, const std::string& path) {
    if (FileState state = state_of_file(tree, path); !state.is_fresh) {
        return state;
    }
    std::this_thread::sleep_for(fine_tick);
    return state_of_file(tree, path);
}

void require_same_state(const Path& tree, const FileState& before) {
    const FileState now = state_of_file(tree, before.listed.name);
    if (now.listed != before.listed || now.stamp != before.stamp) {
        fail_for_change(before.listed.name);
    }
}

} // namespace dicer
