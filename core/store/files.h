// Files and folders by name, whether that is a path, s3://... or https://...
#pragma once

#include "core/store/store.h"

namespace dicer {

enum class Presence { absent, file, folder, pipe };

Presence presence(const Path& path);
// Cheaper than that for a URL. What its server may be hiding counts as absent.
bool is_file(const Path& path);
File open_input_file(const Path& path);

// For a name that was not found: says so if it is a URL of another kind.
void refuse_unknown_scheme(const std::string& name);

struct FolderEntry {
    std::string name;
    bool is_folder = false;
};

std::vector<FolderEntry> entries_in(const Path& folder);
// Whether `holds` is true of the path, within the folder, of each file at any depth.
bool all_files_in(const Path& folder, const std::function<bool(const Path&)>& holds);
// A URL's query stays at its end.
Path entry_of(const Path& folder, const std::string& name);
// The file that `file` calls `name`. That of a remote file is on the same server, and that of a
// local one is local.
Path beside(const Path& file, const std::string& name);
// Without a URL's query, which hides its ending.
Path bare_name(const Path& path);
// `bare` with the query of `path`, if that has one.
Path with_query_of(const Path& path, const Path& bare);
// As `replace_extension`, but a URL keeps its query.
Path with_ending(const Path& path, const std::string& ending);
// Starts to open a remote file, for as long as the result is held. Null for a local one.
std::shared_ptr<Fetch> open_file_ahead(const Path& path);
std::shared_ptr<const Store> store_at(const Path& folder);

// Changes when what is at the URL does, as far as its server tells.
std::string remote_stamp(const std::string& url);

} // namespace dicer
