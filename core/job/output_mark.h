// An extended attribute on a local output, which says what job made it and changes none of its
// bytes. It only ever saves work or sharpens advice: a copy may lose it, and some file systems have
// no such attributes.
#pragma once

#include "core/system/file.h"

#include <optional>
#include <string>
#include <string_view>

namespace dicer {

// Stands for the job in the mark of an output that holds a stream's frames.
inline constexpr std::string_view stream_mark = "stream";

// Does nothing if it cannot.
void mark_output(const Path& path, const std::string& job);

// Empty if there is no mark, or the file has been written to since.
std::optional<std::string> marked_job(const Path& path);

bool can_hold_mark(const Path& path);

} // namespace dicer
