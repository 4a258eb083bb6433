// A file driver of dicer's own, through which the library reads by URL and shows where it reads.
// Every call needs the library's lock.
#pragma once

#include "core/system/buffer.h"
#include "formats/hdf5/h5.h"

#include <optional>
#include <string>

namespace dicer::hdf5 {

// A URL always needs it. What a remote file names is then sought only beside that file.
void use_own_driver(const H5Id& file_access, const Path& path);

// The library joins names as paths, so it knows a remote file under a path that stands for its URL.
Path library_name(const Path& path);
Path from_library_name(const std::string& name);

// The last file since the last call that the library took for absent, and that may be forbidden.
// Empty if there is none.
std::string take_doubtful_file();

// The library would look for such a dataset's plain files on this machine.
bool has_remote_external_storage(hid_t dataset);

struct StoredChunk {
    int64_t offset = 0;
    int64_t size = 0;
    uint32_t skipped_filters = 0;
};

// For a file of that driver. Empty if the chunk is absent, or larger than `most_bytes`. The library
// wants `unread` as room for the chunk, which stays empty. This one takes the lock itself.
std::optional<StoredChunk> find_stored_chunk(const H5Id& dataset, const Shape& corner,
                                             int64_t most_bytes, Buffer& unread);

} // namespace dicer::hdf5
