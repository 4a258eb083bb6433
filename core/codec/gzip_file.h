#pragma once

#include "core/system/file.h"

#include <functional>
#include <utility>

namespace dicer {

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

// Up to `count` bytes from the start of a gzip file's contents.
std::string gunzipped_head(const File& file, int64_t count);
// The start and end of the gzip data that is not needed for the first `count` bytes of the
// contents.
std::pair<int64_t, int64_t> gzip_range_after(const File& file, int64_t count);
enum class Deflated { gzip, bare };
// Passes on the contents a part at a time, for as long as `take` returns true. Returns how much of
// the file it has used.
int64_t inflate_file(const File& file, Deflated framing,
                     const std::function<bool(ConstBytes)>& take);
// All of its contents, in a temporary file.
File gunzipped(const File& file, const Path& folder);

} // namespace dicer
