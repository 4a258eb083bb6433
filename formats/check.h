#pragma once

#include "formats/open_source.h"

namespace dicer {

// What is known of an output from elsewhere.
struct OutputHints {
    OpenOptions open;
    std::optional<ArrayInfo> headerless; // it is raw data that should have this shape and type
    std::optional<StreamDigest> digest;
    std::vector<Path> to_be_deleted; // it must not rest on any of these files
};

// An output that is absent or does not open gives a failed verdict, not an error.
Verdict verify_path(const std::optional<PlainArray>& source, const std::string& output,
                    const OutputHints& hints, const Resources& resources, Progress& progress);

// With `whole`, all of the source and its calibration must be in the output.
Verdict verify_pair(const SourceRequest& source, const std::string& output, bool whole,
                    const Resources& resources, Progress& progress);

} // namespace dicer
