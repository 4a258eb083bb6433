// Refuses by name what dicer knows of but does not read, with the way to a file that it does read.
#pragma once

#include <string>
#include <string_view>

namespace dicer {

// For a variant that Bio-Formats reads. `what` completes "PATH is ...", as in "an ND2 file of the
// oldest kind". The message ends in the `bfconvert` command for that file.
[[noreturn]] void refuse_with_bioformats(const std::string& path, std::string_view what);

// For a file that no format claims: fails if its first bytes or its name tell what it is.
void refuse_unread_format(const std::string& path, std::string_view head);
// For any file: fails if its name is that of a format which passes for one that dicer reads, as VSI
// does for TIFF.
void refuse_lookalike(const std::string& path);

} // namespace dicer
