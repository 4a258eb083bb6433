// A CZI file is a run of segments, each with an id and a length. These are their fixed parts.
#pragma once

#include "core/dataset/byte_ledger.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dicer::czi {

inline constexpr std::string_view file_id = "ZISRAWFILE";
inline constexpr std::string_view directory_id = "ZISRAWDIRECTORY";
inline constexpr std::string_view subblock_id = "ZISRAWSUBBLOCK";
inline constexpr std::string_view metadata_id = "ZISRAWMETADATA";
inline constexpr std::string_view attachment_directory_id = "ZISRAWATTDIR";
inline constexpr std::string_view attachment_id = "ZISRAWATTACH";
inline constexpr std::string_view deleted_id = "DELETED";

inline constexpr int64_t segment_header_bytes = 32;
// Of a directory entry: its fixed part, and what each dimension adds.
inline constexpr int64_t entry_header_bytes = 32;
inline constexpr int64_t dimension_bytes = 20;
inline constexpr int64_t max_dimensions = 40;

struct Segment {
    std::string id;
    int64_t position = 0;
    ByteRange body; // all that is allocated, which may reach past the end of the file
};

// Empty if no segment begins there.
std::optional<Segment> segment_at(const File& file, int64_t position);
// Visits them from the start of the file, as long as one follows another.
void for_each_segment(const File& file, const std::function<void(const Segment&)>& visit);

struct FileHeader {
    static constexpr int64_t used_bytes = 80;

    int32_t part = 0; // of an image in several files
    // Each is 0 if there is none.
    int64_t directory = 0;
    int64_t metadata = 0;
    int64_t attachment_directory = 0;
};

FileHeader read_file_header(const File& file);

// The parts of a subblock, which lie in this order and within its segment.
struct SubblockParts {
    ByteRange entry; // a copy of the directory's
    ByteRange xml;
    ByteRange pixels;
    ByteRange attachment;
    int64_t end = 0; // of the segment
    int32_t pixel_type = 0;
};

SubblockParts read_subblock_parts(const File& file, int64_t position);
// Whether the file goes on to the end of that subblock's pixels.
bool has_whole_subblock(const File& file, int64_t position);

// Empty if there is no such segment, or the file ends within its XML.
std::optional<ByteRange> metadata_xml_at(const File& file, int64_t position);

struct Attachment {
    static constexpr int64_t header_bytes = 144;

    int64_t position = 0;
    std::string type; // such as JPG
    std::string name;
    ByteRange data;
};

// Empty if there is no such segment, or the file ends within its data.
std::optional<Attachment> attachment_at(const File& file, int64_t position);

struct AttachmentDirectory {
    ByteRange entries;
    std::vector<int64_t> positions;
};

std::optional<AttachmentDirectory> attachment_directory_at(const File& file, int64_t position);

} // namespace dicer::czi
