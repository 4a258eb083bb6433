#include "core/store/files.h"

#include "core/array/text.h"
#include "core/codec/hash.h"
#include "core/store/s3_bucket.h"

#include <algorithm>
#include <deque>

namespace dicer {
namespace {

bool is_s3(const std::string& name) { return name.starts_with("s3://"); }

// A source is opened many times as its format is sought and its readers start.
std::optional<StoredObject> recent_object(const std::string& url) {
    constexpr size_t most_kept = 16;
    static std::mutex mutex;
    static std::deque<std::pair<std::string, StoredObject>> kept;
    std::unique_lock lock(mutex);
    for (const auto& [name, object] : kept) {
        if (name == url) {
            return object;
        }
    }
    lock.unlock();
    std::optional<StoredObject> object;
    if (!is_s3(url)) {
        object = open_http(url);
    } else if (const auto [bucket, key] = locate_in_s3(url); !key.empty()) {
        object = bucket.open(key);
    }
    // Some servers show a folder as an empty object.
    if (object && object->size > 0) {
        lock.lock();
        kept.emplace_front(url, *object);
        kept.resize(std::min(kept.size(), most_kept));
    }
    return object;
}

void list_below(const std::string& url, bool is_recursive,
                const std::function<bool(const ListedObject&)>& visit) {
    const auto [bucket, key] = locate_in_s3(url);
    const std::string prefix = key.empty() ? "" : key + "/";
    bucket.list(prefix, is_recursive, [&](const ListedObject& object) {
        return object.key.size() <= prefix.size() ||
               visit({object.key.substr(prefix.size()), object.version});
    });
}

// Listing may be forbidden or impossible where reading is not, so it comes last.
Presence remote_presence(const std::string& url) {
    const std::string base = split_query(url).first;
    const bool is_named_folder = base.ends_with('/') || lower_case(base).ends_with(".zarr");
    const auto object = is_named_folder ? std::nullopt : recent_object(url);
    // A web server may answer for a folder with a page that lists it.
    const bool has_bytes = object && object->size > 0;
    if (has_bytes && (is_s3(url) || Path(base).has_extension())) {
        return Presence::file;
    }
    bool is_folder = !is_s3(url) && is_named_folder;
    for (const char* name : {"zarr.json", ".zarray", ".zgroup"}) {
        is_folder = is_folder || (base == url && is_file(Path(url) / name));
    }
    if (!is_folder && !is_s3(url) && base == url) {
        is_folder = is_file(Path(url) / "attributes.json");
    }
    if (!is_folder && is_s3(url)) {
        list_below(url, true, [&](const ListedObject&) { return !(is_folder = true); });
    }
    return is_folder ? Presence::folder : object ? Presence::file : Presence::absent;
}

} // namespace

Presence presence(const Path& path) {
    if (is_url(path)) {
        return remote_presence(path);
    }
    std::error_code error;
    const auto kind = status(path, error);
    if (!status_known(kind) && error != std::errc::filename_too_long) {
        throw std::filesystem::filesystem_error("", path, error);
    }
    return !exists(kind)                                  ? Presence::absent
           : is_directory(kind)                           ? Presence::folder
           : is_regular_file(kind) || is_block_file(kind) ? Presence::file
                                                          : Presence::pipe;
}

bool is_file(const Path& path) {
    if (!is_url(path)) {
        return presence(path) == Presence::file;
    }
    // An output's metadata changes, so this does not look among the recent objects.
    return path.extension() == ".json"
               ? store_at(path.parent_path())->open(path.filename()).has_value()
               : recent_object(path).has_value();
}

File open_input_file(const Path& path) {
    if (!is_url(path)) {
        return File::open(path);
    }
    const auto object = recent_object(path);
    if (!object) {
        damaged("{} does not exist", path.string());
    }
    return File::remote(path, *object);
}

void refuse_unknown_scheme(const std::string& name) {
    if (const size_t end = name.find("://"); end < name.find('/') && !is_url(name)) {
        fail("{}: dicer knows no {}:// URLs; it has s3:// (with AWS_ENDPOINT_URL for other stores) "
             "and https://",
             name, name.substr(0, end));
    }
}

std::vector<FolderEntry> entries_in(const Path& folder) {
    std::vector<FolderEntry> entries;
    if (is_s3(folder)) {
        list_below(folder, false, [&](const ListedObject& object) {
            entries.push_back(
                {object.key.substr(0, object.key.find('/')), object.key.ends_with('/')});
            return true;
        });
    } else if (!is_url(folder)) {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            std::error_code broken_link;
            entries.push_back({entry.path().filename(), entry.is_directory(broken_link)});
        }
    }
    return entries;
}

bool all_files_in(const Path& folder, const std::function<bool(const Path&)>& holds) {
    if (!is_s3(folder)) {
        return std::all_of(std::filesystem::recursive_directory_iterator(folder), {},
                           [&](const std::filesystem::directory_entry& entry) {
                               std::error_code broken_link;
                               return entry.is_directory(broken_link) ||
                                      holds(entry.path().lexically_relative(folder));
                           });
    }
    bool all = true;
    list_below(folder, true, [&](const ListedObject& object) {
        return all = object.key.ends_with('/') || holds(object.key);
    });
    return all;
}

Path entry_of(const Path& folder, const std::string& name) {
    const auto [base, query] = split_query(folder);
    return (Path(base) / name).string() + query;
}

std::shared_ptr<const Store> store_at(const Path& folder) {
    return is_s3(folder)    ? s3_store(folder)
           : is_url(folder) ? http_store(folder)
                            : directory_store(folder);
}

std::string remote_stamp(const std::string& url) {
    Xxh3 hash;
    if (presence(url) == Presence::file) {
        const auto object = recent_object(url);
        hash.update(bytes_of(fmt::format("{} {}", object->size, object->version)));
    } else if (is_s3(url)) {
        list_below(url, true, [&](const ListedObject& object) {
            hash.update(bytes_of(object.key + object.version));
            return true;
        });
    } else {
        hash.update(bytes_of(url));
    }
    return hash.text();
}

} // namespace dicer
