#include "core/readback/tree_reader.h"

#include "core/store/store.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace dicer {

TreeReader::TreeReader(Path root, OnProblem on_problem)
    : root_(std::move(root)), on_problem_(std::move(on_problem)) {}

std::optional<FoundName> TreeReader::next() {
    while (!paths_.empty() || !folders_within_.empty() || !folders_.empty()) {
        try {
            if (paths_.empty()) {
                enter_next_folder();
                continue;
            }
            std::string path = std::move(paths_.back());
            paths_.pop_back();
            return look_at(std::move(path));
        } catch (const std::exception& error) {
            on_problem_(error_text(error));
        }
    }
    return std::nullopt;
}

void TreeReader::enter_next_folder() {
    folders_.insert(folders_.end(), folders_within_.rbegin(), folders_within_.rend());
    folders_within_.clear();
    const std::string folder = std::move(folders_.back());
    folders_.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(root_ / folder, error), end;
         !error && entry != end; entry.increment(error)) {
        paths_.push_back(join_keys(folder, entry->path().filename()));
    }
    std::ranges::sort(paths_, std::greater());
    if (error) {
        fail("{}: cannot list: {}", (root_ / folder).string(), error.message());
    }
}

FoundName TreeReader::look_at(std::string path) {
    const Path place = root_ / path;
    struct stat status {};
    if (lstat(place.c_str(), &status) != 0) {
        fail_on_errno(place.string(), "open");
    }
    Listed listed{.name = std::move(path),
                  .modified = FileTime{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                  .mode = status.st_mode & ACCESSPERMS};
    std::string state = listed.name;
    if (S_ISDIR(status.st_mode)) {
        listed.kind = Listed::Kind::folder;
        folders_within_.push_back(listed.name);
    } else if (S_ISLNK(status.st_mode)) {
        listed.kind = Listed::Kind::link;
        listed.target = read_symlink(place);
        state += listed.target;
    } else if (S_ISREG(status.st_mode)) {
        listed.size = status.st_size;
        state += fmt::format("/{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    } else {
        fail("{} is a pipe, a socket or a device, which no vault holds", place.string());
    }
    return {.listed = std::move(listed), .state = std::hash<std::string>()(state)};
}

} // namespace dicer
