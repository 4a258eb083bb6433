#include "core/keep/source_files.h"

#include "core/dataset/opening.h"
#include "core/dataset/series/listing.h"
#include "core/store/files.h"
#include "core/store/http.h"

#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

namespace dicer {
namespace {

namespace fs = std::filesystem;

// A web server undoes the escapes of a URL, so its files name each other without them.
std::string served_path(const std::string& url) {
    std::string path = split_query(url).first.substr(url.find("//") + 1);
    try {
        return is_s3(url) ? path : percent_decoded(path);
    } catch (const Damage&) { // a lone % stands for itself
        return path;
    }
}

// Where a path or URL lies in one tree of them all, with no slash at its end.
Path place_of(const std::string& path) {
    const Path place = is_url(path) ? Path(served_path(path)) : fs::absolute(path);
    return (place / "").lexically_normal().parent_path();
}

// The system takes "link/.." to be above where the link leads.
std::string plain_path(const std::string& path) {
    if (is_url(path)) {
        return path;
    }
    const Path plain = place_of(path);
    std::error_code absent;
    return fs::equivalent(plain, path, absent) ? plain : fs::weakly_canonical(fs::absolute(path));
}

bool lies_within(const Path& path, const Path& folder) {
    return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
           folder.end();
}

Listed status_of(const std::string& path, bool follows_link) {
    if (is_url(path)) {
        if (presence(path) == Presence::file) {
            return {.size = open_input_file(path).size()};
        }
        if (!path.starts_with("s3://")) {
            fail("{} is a folder that cannot be listed; download it first", path);
        }
        return {.kind = Listed::Kind::folder};
    }
    struct stat status {};
    // A glob may match a link that leads nowhere.
    if (!(follows_link && stat(path.c_str(), &status) == 0) && lstat(path.c_str(), &status) != 0) {
        fail_on_errno(path, "open");
    }
    Listed listed{.modified = FileTime{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                  .mode = status.st_mode & ACCESSPERMS};
    if (S_ISDIR(status.st_mode)) {
        listed.kind = Listed::Kind::folder;
    } else if (S_ISLNK(status.st_mode)) {
        listed.kind = Listed::Kind::link;
        listed.target = fs::read_symlink(path);
    } else if (S_ISREG(status.st_mode)) {
        listed.size = status.st_size;
    } else if (S_ISBLK(status.st_mode) && follows_link) {
        listed.size = File::open(path).size();
    } else {
        fail("{} is a pipe, a socket or a device, and cannot be read twice", path);
    }
    return listed;
}

// For a look at what is not converted, whose file is kept whether or not it makes sense.
void if_it_opens(const std::function<void()>& step) {
    try {
        step();
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return;
    }
}

// Another array of the source may be read from files of its own.
std::vector<Description> other_arrays(const SourceRequest& request, const Context& context) {
    std::vector<Description> others;
    const OpenOptions& options = request.open;
    if (!options.as_plate && (options.array.empty() || request.takes_all_arrays)) {
        return others;
    }
    if_it_opens([&] {
        const Container container = open_container(
            request.name, {.raw = options.raw, .as_plate = options.as_plate}, context);
        for (const Entry& entry : arrays_in(container)) {
            if (entry.well.empty() || !options.array.empty()) { // or else the plate has it
                if_it_opens(
                    [&] { note_files(others, open_entry(container, entry.id, 0).description); });
            }
        }
    });
    return others;
}

// By their places, so that a folder comes just before what lies within it.
std::map<Path, std::string> named_files(const SourceRequest& request,
                                        const std::vector<Description>& arrays,
                                        const Context& context) {
    std::map<Path, std::string> named;
    std::deque<std::string> unsearched;
    const auto add = [&](const std::string& given) {
        const std::string path = plain_path(given);
        if (named.emplace(place_of(path), path).second) {
            unsearched.push_back(path);
        }
    };
    if (request.name.empty()) {
        fail("an array that is made from several sources has no original");
    }
    const Presence kind = request.name == "-" ? Presence::pipe : presence(request.name);
    if (kind == Presence::pipe) {
        fail("a stream cannot be read twice; write it to a file first");
    }
    for (const Description& array : arrays) {
        for_each_file(array, add);
    }
    for (const Description& array : other_arrays(request, context)) {
        for_each_file(array, add);
    }
    const auto search = [&](const Path& path) {
        const Format* format = is_file(path) ? format_of(*context.formats, path, false) : nullptr;
        if (format != nullptr && format->linked_files != nullptr) {
            std::ranges::for_each(format->linked_files(path), add);
        }
    };
    if (!request.open.raw) {
        std::ranges::for_each(std::exchange(unsearched, {}), search);
        for (; !unsearched.empty(); unsearched.pop_front()) {
            if_it_opens([&] { search(unsearched.front()); });
        }
    }
    if (kind == Presence::absent) {
        std::ranges::for_each(list_matches(parse_name_pattern(request.name)), add);
    } else {
        add(request.name);
    }
    return named;
}

// Whether an array is read through this link from outside the folder `top`, so that the link alone
// would not bring it back.
bool brings_in_data(const Path& link, const Path& top, const std::set<Path>& read) {
    std::error_code broken;
    const Path target = fs::canonical(link, broken);
    if (broken || lies_within(target, fs::canonical(top))) {
        return false;
    }
    Path holder = link;
    while (!read.contains(holder) && holder != top && fs::is_regular_file(target)) {
        holder = holder.parent_path();
    }
    return read.contains(holder);
}

struct TreeWalk {
    Path top;
    const std::set<Path>& read; // the files and stores that hold the arrays
};

void add_tree(std::vector<SourceFile>& files, const std::string& path, const std::string& name,
              const TreeWalk& walk) {
    Listed listed = status_of(path, path == walk.top);
    if (listed.kind == Listed::Kind::link && brings_in_data(path, walk.top, walk.read)) {
        listed = status_of(path, true);
    }
    listed.name = name;
    files.push_back({std::move(listed), path});
    if (files.back().listed.kind != Listed::Kind::folder) {
        return;
    }
    std::set<std::string> names;
    for (const FolderEntry& entry : entries_in(path)) {
        if (entry.name.empty() || entry.name == "." || entry.name == ".." ||
            !names.insert(entry.name).second) {
            fail("{} holds the name '{}', which no folder on a disk could", path, entry.name);
        }
    }
    for (const std::string& own : names) {
        add_tree(files, entry_of(path, own), join_keys(name, own), walk);
    }
}

} // namespace

std::vector<SourceFile> source_files(const SourceRequest& request,
                                     const std::vector<Description>& arrays,
                                     const Context& context) {
    const std::map<Path, std::string> named = named_files(request, arrays, context);
    Path base = named.begin()->first.parent_path();
    while (!lies_within(named.rbegin()->first, base)) {
        base = base.parent_path();
    }
    std::set<Path> read;
    for (const Description& array : arrays) {
        for_each_file(array, [&](const Path& file) { read.insert(plain_path(file)); });
    }
    std::vector<SourceFile> files;
    std::set<Path> leading_folders;
    Path last;
    for (const auto& [place, path] : named) {
        if (!last.empty() && lies_within(place, last)) {
            continue;
        }
        last = place;
        if (place == base) {
            fail("the root folder has no name to come back under");
        }
        const Path name = place.lexically_relative(base);
        Path folder;
        for (const Path& part : name.parent_path()) {
            folder /= part;
            if (leading_folders.insert(folder).second) {
                files.push_back({.listed = {.kind = Listed::Kind::folder, .name = folder}});
            }
        }
        add_tree(files, path, name, {.top = path, .read = read});
    }
    return files;
}

std::string resolved_path(const std::string& path) {
    return is_url(path) ? "url:" + place_of(path).string()
                        : fs::weakly_canonical(fs::absolute(path)).string();
}

void require_unchanged(const SourceFile& file) {
    if (file.listed.kind != Listed::Kind::file || is_url(file.path)) {
        return;
    }
    const Listed now = status_of(file.path, true);
    if (now.size != file.listed.size || now.modified != file.listed.modified) {
        fail("{} has changed since the conversion began; convert it again", file.path);
    }
}

} // namespace dicer
