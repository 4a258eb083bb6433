#pragma once

#include "core/pipeline/chunking.h"
#include "core/system/file.h"

namespace dicer {

// As the user typed them. Empty means not given.
struct OutputOptions {
    ChunkingOptions chunking;
    std::string codec;
    std::string shuffle;
    std::string layout;
    bool no_checksum = false;
};

// How one array is going to be written. Making it writes nothing.
struct Output {
    Target target;
    // The most files that an array of this shape takes.
    std::function<int64_t(const Shape&)> file_count = [](const Shape&) { return 1; };
    bool names_axes = false;
    // A stream's length need not be known beforehand.
    bool can_grow = true;
    // `path` is an empty file or folder, or empty for stdout.
    std::function<std::unique_ptr<Sink>(const Path& path)> create;
};

struct OutputRequest {
    ArrayInfo info;
    Access access;
    Value fill;
    OutputOptions options;
    bool to_pipe = false;
    Path spill_folder;
};

// Fails if any of these options is given; `output` says what it does not apply to.
void refuse_options(const OutputOptions& options, std::string_view output);
void refuse_union(const ElementType& type, std::string_view format);

struct OutputFormat {
    std::string_view name;
    std::string_view suffix;
    bool is_folder;
    // Whether --overwrite may remove what is at `path`, which is of the right kind.
    bool (*is_replaceable)(const Path& path, bool finished);
    // The order that the format puts the axes in; null if it keeps them.
    AxisOrder (*axis_order)(const ArrayInfo& info);
    Output (*prepare)(const OutputRequest& request);
    // The ending of a second file, DST.json, that is published after the first.
    std::string_view companion;
};

} // namespace dicer
