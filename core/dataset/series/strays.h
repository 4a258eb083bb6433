// What lies among the files of a series, and is none of them.
#pragma once

#include "core/dataset/context.h"

#include <string>
#include <vector>

namespace dicer {

inline constexpr size_t most_named_files = 5;

// Drops what is no image, and returns it. A file that is named like an image must be one.
std::vector<std::string> drop_strays(std::vector<std::string>& paths, bool is_raw,
                                     const Context& context);

// Says that they are ignored, and has the data among them fail a proof.
void note_strays(Description& description, const std::vector<std::string>& strays);

// An index or a companion file may look like a stray beside the files that it describes.
std::vector<std::string> unused_by(const Description& description, std::vector<std::string> paths);

// Fails if one of the first is in a format that dicer knows and does not read.
void refuse_unread_files(const std::vector<std::string>& strays);

// An export from a scanner or an archive has a folder for each series. `glob` matches the strays.
std::string advice_on_folders(const std::string& glob, const std::vector<std::string>& strays);

} // namespace dicer
