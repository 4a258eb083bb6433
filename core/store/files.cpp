#include "core/store/files.h"

#include "core/array/text.h"
#include "core/codec/hash.h"
#include "core/store/remote_object.h"
#include "core/store/s3_bucket.h"

#include <algorithm>
#include <array>
#include <exception>

namespace dicer {
namespace {

std::optional<StoredObject> open_url(const std::string& url, Reliance reliance) {
    const bool is_bucket = is_s3(url) && locate_in_s3(url).second.empty();
    return is_bucket ? std::nullopt : open_remote(url, reliance);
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

bool has_root_metadata(const std::string& url) {
    constexpr std::array names{"zarr.json", ".zarray", ".zgroup", "attributes.json"};
    return std::ranges::any_of(names,
                               [&](const char* name) { return is_file(entry_of(url, name)); });
}

// Listing may be forbidden or impossible where reading is not, so it comes last.
Presence remote_presence(const std::string& url) {
    const std::string base = split_query(url).first;
    const bool is_named_folder = base.ends_with('/') || lower_case(base).ends_with(".zarr");
    std::optional<StoredObject> object;
    std::exception_ptr refusal; // which is the answer, if nothing else is found
    try {
        object = is_named_folder ? std::nullopt : open_url(url, Reliance::recent);
    } catch (const Forbidden&) {
        refusal = std::current_exception();
    }
    // A web server may answer for a folder with a page that lists it, and some stores show one as
    // an empty object.
    const bool has_bytes = object && object->size > 0;
    const bool is_named_store = is_named_folder || lower_case(base).ends_with(".n5");
    if (has_bytes && (is_s3(url) || (Path(base).has_extension() && !is_named_store))) {
        return Presence::file;
    }
    bool is_folder = !is_s3(url) && is_named_folder;
    try {
        is_folder = is_folder || has_root_metadata(url);
        if (!is_folder && is_s3(url)) {
            list_below(url, true, [&](const ListedObject&) { return !(is_folder = true); });
        }
    } catch (const Forbidden&) {
        refusal = refusal ? refusal : std::current_exception();
    }
    if (!is_folder && !object && refusal) {
        std::rethrow_exception(refusal);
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
    // An output's metadata changes.
    const bool may_change = is_s3(path) && path.extension() == ".json";
    try {
        return open_url(path, may_change ? Reliance::while_open : Reliance::recent).has_value();
    } catch (const AbsentOrForbidden&) {
        return false;
    }
}

File open_input_file(const Path& path) {
    if (!is_url(path)) {
        return File::open(path);
    }
    const auto object = open_url(path, Reliance::for_good);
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

Path beside(const Path& file, const std::string& name) {
    if (!is_url(file)) {
        // With a folder in front, no name can pass for a URL.
        return (is_url(name) ? folder_of(file) : file.parent_path()) / name;
    }
    const std::string bare = bare_name(file);
    const std::string origin = origin_of(bare);
    // A path on the machine that wrote the file means nothing to the server.
    std::string own = name.starts_with('/') ? Path(name).filename().string() : name;
    if (!is_s3(file)) {
        own = percent_escaped(own, [](char c) { return c == '%' || c == '?' || c == '#'; });
    }
    const Path folder =
        Path("/" + bare.substr(std::min(bare.size(), origin.size() + 1))).parent_path();
    return with_query_of(file, origin + (folder / own).lexically_normal().string());
}

Path bare_name(const Path& path) { return split_query(path).first; }

Path with_query_of(const Path& path, const Path& bare) {
    return bare.string() + split_query(path).second;
}

Path with_ending(const Path& path, const std::string& ending) {
    return with_query_of(path, bare_name(path).replace_extension(ending));
}

std::shared_ptr<Fetch> open_file_ahead(const Path& path) {
    return is_url(path) ? open_remote_ahead(path, {}) : nullptr;
}

std::shared_ptr<const Store> store_at(const Path& folder) {
    return is_s3(folder)    ? s3_store(folder)
           : is_url(folder) ? http_store(folder)
                            : directory_store(folder);
}

std::string remote_stamp(const std::string& url) {
    Xxh3 hash;
    if (presence(url) == Presence::file) {
        const StoredObject object = open_url(url, Reliance::recent).value();
        hash.update(bytes_of(fmt::format("{} {}", object.size, object.version)));
    } else if (store_at(url)->can_list()) {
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
