// The calls with which a restore puts things in their places.
#pragma once

#include "core/keep/index.h"
#include "core/system/file.h"

namespace dicer {

// Past this many, one sync of the file system takes less time than one for each.
inline constexpr int64_t most_synced_files = 64;

void refuse_taken_name(const Path& path);
void rename_to_new_name(const Path& from, const Path& to);
void set_time_and_mode(const Path& path, const Listed& listed);
// Fails if another process has the lock.
File locked_folder(const Path& path);
void sync_file_system(const File& within);

} // namespace dicer
