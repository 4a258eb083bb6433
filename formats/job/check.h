#pragma once

#include "core/pipeline/share.h"
#include "core/verify/verify.h"
#include "formats/open_source.h"

namespace dicer {

// What is known of an output from elsewhere.
struct OutputHints {
    OpenOptions open;
    std::optional<ArrayInfo> headerless; // it is raw data that should have this shape and type
    std::optional<StreamDigest> digest;
    std::optional<Description> to_be_deleted; // it must not rest on any of these files
    Share share;
    MarkBox mark;
};

// An output that is absent or does not open gives a failed verdict, not an error.
Verdict verify_path(const std::optional<PlainArray>& source, const std::string& output,
                    const OutputHints& hints, const Resources& resources, Progress& progress);

// Adds the findings on one of several arrays, called `name` unless that is empty.
void merge(std::optional<Verdict>& all, Verdict more, const std::string& name);

struct VerifyRequest {
    SourceRequest source; // without an output, this is the output
    std::string output;
    std::string split;
    bool whole = false; // all of the source, and its calibration, must be in the output
    Share share;
    MarkBox mark;
};

Verdict run_verification(const VerifyRequest& request, const Resources& resources,
                         Progress& progress);

} // namespace dicer
