// A binary header and then packed values, in a file that may be gzipped.
#pragma once

#include "core/dataset/flat/flat_header.h"
#include "core/dataset/format.h"

namespace dicer {

inline constexpr int64_t most_kept_header_bytes = 4 * MiB;

// The start of a file's contents, inflated if need be.
std::string contents_head(const File& file, int64_t count);
std::string contents_head(const Probe& probe);

// Intensity scaling, orientation and vendors' records are not applied, so they travel as they are.
void keep_header(Description& description, const File& file, int64_t size);

// `path` is the file with the values.
Dataset volume_dataset(FlatHeader header, const Path& path, const Path& spill_folder);

} // namespace dicer
