#pragma once

#include "core/pipeline/chunking.h"
#include "core/pipeline/share.h"
#include "formats/description.h"
#include "formats/store/store.h"

namespace dicer {

// As the user typed them. Empty means not given.
struct OutputOptions {
    ChunkingOptions chunking;
    std::string codec;
    std::string shuffle;
    std::string layout;
    std::string name;
    std::string ngff;
    bool no_checksum = false;
};

// Working files: a folder beside DST.partial, with this ending, and one inside it.
inline constexpr std::string_view scratch_suffix = ".tree";
inline constexpr std::string_view progress_folder = ".dicer-progress";

// Where an output is being written.
struct Site {
    Path path;                          // an empty file, or a folder; no path for stdout
    std::shared_ptr<const Store> store; // that folder
    bool resumes = false;               // it may hold finished files, which are kept
    bool is_live = false;               // it is read while it grows
    std::optional<Share> share;         // for --part
    // If set, says whether the file with this corner is this process's to write.
    std::function<bool(size_t level, const Shape& corner)> owns;
};

// How one array is going to be written. Making it writes nothing.
struct Output {
    Target target;
    // The most files that an array of this shape takes.
    std::function<int64_t(const Shape&)> file_count = [](const Shape&) { return 1; };
    bool names_axes = false;
    // A stream's length need not be known beforehand.
    bool can_grow = true;
    int64_t held_bytes = 0; // by the sink
    std::string array;      // what --array calls it, if the output has several
    std::function<std::unique_ptr<Sink>(const Site& site)> create;
};

struct OutputRequest {
    ArrayInfo info;
    Access access;
    Value fill;
    OutputOptions options;
    Metadata metadata;
    std::string array; // what the source calls it, under --array all
    bool to_pipe = false;
    Path spill_folder;
};

// Fails if any of these options is given; `output` says what it does not apply to.
void refuse_options(const OutputOptions& options, std::string_view output);
void refuse_union(const ElementType& type, std::string_view format);

// The arrays of a union's group: its tags, and then each member that has a size.
std::vector<Field> group_fields(const ElementType& type);
Member member_stored_in(const Field& field, const ElementType& type);

// Paths for several arrays in one tree, where no array can hold another.
std::vector<std::string> leaf_paths(const std::vector<std::string>& arrays);
std::vector<std::string> array_names(const std::vector<OutputRequest>& requests);

struct OutputFormat {
    std::string_view name;
    std::string_view suffix;
    bool is_folder;
    // Whether --overwrite may remove what is at `path`, which is of the right kind.
    bool (*is_replaceable)(const Path& path, bool finished);
    // The order that the format puts the axes in; null if it keeps them.
    AxisOrder (*axis_order)(const ArrayInfo& info);
    Output (*prepare)(const OutputRequest& request);
    // For several arrays in one output, whose sinks are then used in turn; null if it holds one.
    std::vector<Output> (*prepare_all)(const std::vector<OutputRequest>& requests);
    // The ending of a second file, DST.json, that is published after the first.
    std::string_view companion;
};

} // namespace dicer
