// The stored form of the rest, as man/rest.md has it: a record, and an index with one item a line.
#pragma once

#include "core/dataset/rest.h"
#include "core/verify/verify.h"

#include <optional>
#include <string>
#include <variant>

namespace dicer {

inline constexpr int rest_version = 1;

struct RestRecord {
    Keep keep = Keep::rest;
    std::string index_sha256;
    int64_t files_with_omissions = 0;

    WayBack way_back() const {
        return files_with_omissions > 0 ? WayBack::without_compressed_pixels : WayBack::whole;
    }
};

Json rest_record_json(const RestRecord& record);
RestRecord parse_rest_record(const Json& record);

struct FileTime {
    int64_t seconds = 0;
    int64_t nanoseconds = 0;

    bool operator==(const FileTime&) const = default;
};

// One name of the original. A file's contents follow it, up to a `FileEnd`.
struct Listed {
    enum class Kind { file, folder, link };

    Kind kind = Kind::file;
    std::string name;   // a relative path
    int64_t size = 0;   // of a file
    std::string target; // of a link
    std::optional<FileTime> modified;
    std::optional<int64_t> mode;

    bool operator==(const Listed&) const = default;
};

// A name in which % and two hex digits stand for a byte.
std::string percent_decoded(const std::string& text);

// The next bytes of the rest.
struct FromRest {
    int64_t size = 0;
};

// Compressed pixels that were not stored.
struct Omitted {
    int64_t size = 0;
};

// A box of one of the output's arrays. The bytes between its elements are the next ones of the
// rest.
struct FromArray {
    std::string array;
    Box box;
    Shape strides;
    int64_t element_bytes = 1;
    int64_t reversed_bytes = 1; // each word of this size has the other byte order in the file

    // From the first element to the end of the last.
    int64_t size() const;
    // Whether no two elements meet, and the steps along each axis span all those of the next.
    bool is_nested() const;
    // Those that are longer than 1, from the largest stride down.
    AxisOrder long_axes() const;
    // Visits the stretches of adjacent elements in ascending order.
    void for_each_run(const std::function<void(int64_t offset, int64_t size)>& visit) const;
};

struct FileEnd {
    std::string sha256;
    std::string kept_sha256; // of the bytes that are not omitted, if any are
};

using IndexItem = std::variant<Listed, FromRest, Omitted, FromArray, FileEnd>;

// With its newline.
std::string index_line(const IndexItem& item);
IndexItem parse_index_line(std::string_view line);

} // namespace dicer
