#include "core/job/own_copy.h"

#include "core/store/files.h"
#include "core/store/http.h"

#include <algorithm>
#include <deque>
#include <sys/stat.h>

namespace dicer {
namespace {

namespace fs = std::filesystem;

// What is the same for every name of a file.
std::string identity_of(const Path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino)
                                            : path.string();
}

// Every name that is passed on the way to a file, each with no link in the folders above it. The
// last is the file's own.
std::vector<Path> names_on_the_way(const Path& path) {
    constexpr size_t most_links = 40;
    if (is_url(path)) {
        return {(Path(split_query(path).first) / "").lexically_normal().parent_path()};
    }
    std::vector<Path> links;
    const Path start = absolute(path);
    std::deque<Path> parts(start.begin(), start.end());
    Path at;
    while (!parts.empty() && links.size() < most_links) {
        const Path part = parts.front();
        parts.pop_front();
        if (part == "..") {
            at = at.parent_path();
        } else if (std::error_code absent; fs::is_symlink(at / part, absent) && !part.empty()) {
            links.push_back(at / part);
            const Path target = read_symlink(links.back());
            parts.insert(parts.begin(), target.begin(), target.end());
        } else if (!part.empty() && part != ".") {
            at /= part;
        }
    }
    links.push_back(at);
    return links;
}

bool lies_in_any(Path path, const std::set<Path>& roots) {
    while (!roots.contains(path) && path.has_relative_path()) {
        path = path.parent_path();
    }
    return roots.contains(path);
}

// With the links below its folders, and the files that its files name.
std::set<Path> all_that_it_needs(const FileNames& output, const Context& context) {
    std::set<Path> paths = output.paths();
    for (const Path& path : output.paths()) {
        if (is_url(path)) {
            continue;
        }
        if (is_directory(path)) {
            for (const auto& entry : fs::recursive_directory_iterator(
                     path, fs::directory_options::follow_directory_symlink)) {
                if (entry.is_symlink()) {
                    paths.insert(entry.path());
                }
            }
        } else if (const Format* format =
                       is_file(path) ? format_of(*context.formats, path, false) : nullptr;
                   format != nullptr && format->linked_files != nullptr) {
            std::ranges::copy(format->linked_files(path), std::inserter(paths, paths.end()));
        }
    }
    return paths;
}

} // namespace

FileNames::FileNames(const std::string& name) {
    if (std::error_code absent; fs::is_directory(name, absent)) {
        paths_.insert(name);
    }
}

void FileNames::add(const Description& array) {
    for_each_file(array, [&](const Path& file) { paths_.insert(file); });
}

std::string shared_with_source(const FileNames& source, const FileNames& output,
                               const Context& context) {
    const auto shared = [](const Path& path) {
        return path.string() + " belongs to both the source and the output, which is no copy";
    };
    std::set<Path> deleted;
    std::set<std::string> identities;
    for (const Path& path : source.paths()) {
        deleted.insert(names_on_the_way(path).back());
        identities.insert(identity_of(path));
    }
    std::set<Path> needed;
    for (const Path& path : all_that_it_needs(output, context)) {
        const std::vector<Path> names = names_on_the_way(path);
        if (identities.contains(identity_of(path)) ||
            std::ranges::any_of(names,
                                [&](const Path& name) { return lies_in_any(name, deleted); })) {
            return shared(path);
        }
        needed.insert(names.back());
    }
    const auto within =
        std::ranges::find_if(deleted, [&](const Path& path) { return lies_in_any(path, needed); });
    return within == deleted.end() ? "" : shared(*within);
}

} // namespace dicer
