#include "core/readback/version_choice.h"

#include "core/array/text.h"
#include "core/store/store.h"

#include <algorithm>
#include <climits>

namespace dicer {
namespace {

constexpr char earlier_mark = '~';

// As the manifest has it: "./a/" is "a", and the root is empty.
std::string tree_path(const std::string& typed) {
    const std::string path = (Path(typed) / "").lexically_normal().parent_path();
    return path == "." ? "" : path;
}

// Null if it never was a folder.
const VaultEntry* last_folder(const VaultName& name) {
    const auto found = std::find_if(name.versions.rbegin(), name.versions.rend(),
                                    std::mem_fn(&VaultEntry::is_folder));
    return found == name.versions.rend() ? nullptr : &*found;
}

} // namespace

bool is_earlier(const VaultName& name, const VaultEntry& version) {
    const VaultEntry& newest = name.newest();
    return !version.is_folder() && (name.is_displaced || version.sha256 != newest.sha256 ||
                                    version.listed.target != newest.listed.target);
}

VersionChoice::VersionChoice(const std::vector<std::string>& paths, bool takes_earlier)
    : takes_earlier_(takes_earlier) {
    for (const std::string& typed : paths.empty() ? std::vector<std::string>{"."} : paths) {
        const std::string path = tree_path(typed);
        chosen_.emplace(path, path.empty() ? Found::newest : Found::nothing);
        for (auto folder = folder_part(path); !folder.empty(); folder = folder_part(folder)) {
            leading_folders_.emplace(folder);
        }
    }
}

bool VersionChoice::is_chosen(std::string_view path) const {
    while (!path.empty() && !chosen_.contains(path)) {
        path = folder_part(path);
    }
    return chosen_.contains(path);
}

bool VersionChoice::gives(const VaultName& name, const VaultEntry& version) const {
    if (!is_chosen(version.path()) &&
        !(version.is_folder() && leading_folders_.contains(version.path()))) {
        return false;
    }
    const bool is_newest = &version == &name.newest() && !name.is_displaced;
    return is_newest ||
           (takes_earlier_ && (is_earlier(name, version) || &version == last_folder(name)));
}

void VersionChoice::survey(const VaultName& name) {
    const std::string& path = name.newest().path();
    if (const auto chosen = chosen_.find(path); chosen != chosen_.end()) {
        chosen->second = name.is_displaced ? Found::earlier : Found::newest;
    }
    if (takes_earlier_ && name_part(path).find(earlier_mark) != std::string_view::npos) {
        marked_paths_.insert(path);
    }
}

void VersionChoice::require_all_found(const std::string& vault) const {
    std::vector<std::string> unknown;
    for (const auto& [path, found] : chosen_) {
        if (found == Found::nothing) {
            unknown.push_back("'" + path + "'");
        } else if (found == Found::earlier && !takes_earlier_) {
            fail("{} has '{}' only in an earlier version of its folder; --all-versions gives it",
                 vault, path);
        }
    }
    if (!unknown.empty()) {
        fail("{} has no {}; give paths as they were below the archived folder", vault,
             join_alternatives(unknown));
    }
}

// The first version of scan.tif is scan~1.tif, or scan~~1.tif if that is taken.
std::string VersionChoice::earlier_name(const VaultEntry& version) {
    constexpr size_t longest_extension = 16;
    const Path own = name_part(version.path());
    const bool has_extension = own.extension().string().size() <= longest_extension;
    const std::string stem = has_extension ? own.stem() : own;
    std::string ending = std::to_string(version.version);
    ending += has_extension ? own.extension().string() : "";
    std::string name;
    do {
        ending.insert(0, 1, earlier_mark);
        name = stem.substr(0, NAME_MAX - ending.size()) + ending;
    } while (
        !marked_paths_.insert(join_keys(std::string(folder_part(version.path())), name)).second);
    return name;
}

std::vector<std::string> VersionChoice::places(const VaultName& name) {
    const std::string& path = name.newest().path();
    const auto former = former_folders_.find(folder_part(path));
    const std::string folder(former == former_folders_.end() ? folder_part(path) : former->second);
    std::vector<std::string> places;
    for (const VaultEntry& version : name.versions) {
        std::string& place = places.emplace_back();
        if (gives(name, version)) {
            const bool keeps_name = &version == &name.newest() && !version.is_dropped;
            place = join_keys(folder,
                              keeps_name ? std::string(name_part(path)) : earlier_name(version));
            if (version.is_folder() && place != path) {
                former_folders_.emplace(path, place);
            }
        }
    }
    return places;
}

} // namespace dicer
