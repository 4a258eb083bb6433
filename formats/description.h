#pragma once

#include "core/array/array_info.h"
#include "core/system/file.h"
#include "formats/json.h"

#include <functional>
#include <memory>

namespace dicer {

// Which array of a file to read, as the user typed it. Empty means not given.
struct OpenOptions {
    std::string array;
    std::string level;
    std::string shape;
    std::string dtype;
    std::string skip;
    std::string row_bytes;

    Path spill_folder;
    int threads = 1;
    int64_t memory = GiB;
    bool lists_others = true; // false where the file's other arrays are known already

    bool is_raw() const { return !(shape + dtype + skip + row_bytes).empty(); }
};

// What a source says of itself beyond its calibration, such as its OME-XML; null if nothing.
using Metadata = std::shared_ptr<const Json>;

// What a file's headers say.
struct Description {
    std::string format;
    ArrayInfo info;
    Shape chunk;
    Shape shard;
    std::string codec = "none";
    std::string encoding;                 // as dicer recorded it, if it wrote this
    std::string layout;                   // of a blob
    std::vector<Shape> levels;            // empty if there is only this one
    std::vector<std::string> arrays;      // what --array may name
    std::vector<std::string> parts;       // what --array all takes; empty for only this array
    std::vector<std::string> not_covered; // data in the source beside this array
    std::vector<std::string> notices;
    std::vector<Path> files; // that it is read from
    // The same for a series, which may have too many to copy.
    std::shared_ptr<const std::vector<std::string>> members;
    Metadata metadata;
};

void for_each_file(const Description& description, const std::function<void(const Path&)>& visit);

// Adds an entry to the metadata, unless it is empty or past the limit.
void keep_metadata(Description& description, const std::string& key, Json value);

// A file with several arrays, of which none was chosen.
struct Ambiguous : Error {
    Ambiguous(std::string_view name, std::string format_name, std::vector<std::string> names);

    std::string format;
    std::vector<std::string> arrays;
};

// The position of `wanted` in `arrays`, or of the only one if nothing is wanted.
size_t choose_array(std::string_view name, const std::string& format,
                    const std::vector<std::string>& arrays, const std::string& wanted);
// Notes in `description` that only `chosen` of its arrays is read.
void note_other_arrays(Description& description, std::string_view chosen);
size_t choose_level(const OpenOptions& options, size_t level_count);
// For a format that holds one array with one level.
void require_single_array(std::string_view name, const OpenOptions& options);

} // namespace dicer
