#include "formats/czi/czi_segments.h"

#include "core/dataset/header_fields.h"

#include <algorithm>

namespace dicer::czi {
namespace {

constexpr size_t id_bytes = 16;
// What the body of a subblock, an attachment, their directory or the metadata has before its data.
constexpr int64_t fixed_body_bytes = 256;

bool lies_within(const File& file, ByteRange range) {
    return range.offset >= 0 && range.size >= 0 && range.size <= file.size() - range.offset;
}

// The fixed part of a segment's body, if it is there and has this id.
std::optional<std::string> fixed_body(const File& file, int64_t position, std::string_view id) {
    const auto segment = segment_at(file, position);
    if (!segment || segment->id != id || segment->body.size < fixed_body_bytes ||
        !lies_within(file, {segment->body.offset, fixed_body_bytes})) {
        return std::nullopt;
    }
    return bytes_in(file, {segment->body.offset, fixed_body_bytes});
}

} // namespace

std::optional<Segment> segment_at(const File& file, int64_t position) {
    if (!lies_within(file, {position, segment_header_bytes})) {
        return std::nullopt;
    }
    const std::string bytes = bytes_in(file, {position, segment_header_bytes});
    const HeaderFields fields{bytes};
    Segment segment{.id = fields.text(0, id_bytes),
                    .position = position,
                    .body = {position + segment_header_bytes, fields.number<int64_t>(id_bytes)}};
    if ((!segment.id.starts_with("ZISRAW") && segment.id != deleted_id) || segment.body.size < 0 ||
        segment.body.size > max_array_bytes) {
        return std::nullopt;
    }
    return segment;
}

void for_each_segment(const File& file, const std::function<void(const Segment&)>& visit) {
    for (auto segment = segment_at(file, 0); segment;
         segment = segment_at(file, segment->body.end())) {
        visit(*segment);
    }
}

FileHeader read_file_header(const File& file) {
    const auto segment = segment_at(file, 0);
    if (!segment || segment->id != file_id ||
        !lies_within(file, {segment->body.offset, FileHeader::used_bytes})) {
        damaged("it has no whole CZI header");
    }
    const std::string bytes = bytes_in(file, {segment->body.offset, FileHeader::used_bytes});
    const HeaderFields fields{bytes};
    if (const auto major = fields.number<int32_t>(0); major != 1) {
        fail("dicer reads version 1 of CZI, and this is version {}", major);
    }
    return {.part = fields.number<int32_t>(48),
            .directory = fields.number<int64_t>(52),
            .metadata = fields.number<int64_t>(60),
            .attachment_directory = fields.number<int64_t>(72)};
}

SubblockParts read_subblock_parts(const File& file, int64_t position) {
    constexpr int64_t sizes_bytes = 16;
    const int64_t body = position + segment_header_bytes;
    // One read, as each may be a request to a server.
    const std::string bytes =
        bytes_in(file, {position, segment_header_bytes + sizes_bytes + entry_header_bytes});
    const HeaderFields segment{bytes};
    const HeaderFields sizes{std::string_view(bytes).substr(segment_header_bytes)};
    const HeaderFields entry{sizes.bytes.substr(sizes_bytes)};
    const auto allocated = segment.number<int64_t>(id_bytes);
    const int64_t dimensions = entry.number<uint32_t>(28);
    SubblockParts parts{
        .entry = {body + sizes_bytes, entry_header_bytes + dimensions * dimension_bytes},
        .pixel_type = entry.number<int32_t>(2)};
    parts.xml = {std::max(body + fixed_body_bytes, parts.entry.end()), sizes.number<uint32_t>(0)};
    parts.pixels = {parts.xml.end(), sizes.number<int64_t>(8)};
    const int64_t attachment_bytes = sizes.number<uint32_t>(4);
    if (segment.text(0, id_bytes) != subblock_id || dimensions > max_dimensions || allocated < 0 ||
        allocated > max_array_bytes || parts.pixels.size < 0 ||
        parts.pixels.size > body + allocated - parts.pixels.offset - attachment_bytes) {
        damaged("the subblock at offset {} is damaged", position);
    }
    parts.attachment = {parts.pixels.end(), attachment_bytes};
    parts.end = body + allocated;
    return parts;
}

bool has_whole_subblock(const File& file, int64_t position) {
    return lies_within(file, {position, segment_header_bytes + fixed_body_bytes}) &&
           lies_within(file, read_subblock_parts(file, position).pixels);
}

std::optional<ByteRange> metadata_xml_at(const File& file, int64_t position) {
    const auto body = fixed_body(file, position, metadata_id);
    if (!body) {
        return std::nullopt;
    }
    const ByteRange xml{position + segment_header_bytes + fixed_body_bytes,
                        HeaderFields{*body}.number<uint32_t>(0)};
    return lies_within(file, xml) ? std::optional(xml) : std::nullopt;
}

std::optional<Attachment> attachment_at(const File& file, int64_t position) {
    const auto body = fixed_body(file, position, attachment_id);
    if (!body) {
        return std::nullopt;
    }
    const HeaderFields fields{*body};
    const Attachment attachment{
        .position = position,
        .type = valid_utf8(fields.text(56, 8)),
        .name = valid_utf8(fields.text(64, 80)),
        .data = {position + segment_header_bytes + fixed_body_bytes, fields.number<int64_t>(0)}};
    return lies_within(file, attachment.data) ? std::optional(attachment) : std::nullopt;
}

std::optional<AttachmentDirectory> attachment_directory_at(const File& file, int64_t position) {
    constexpr int64_t entry_bytes = 128;
    constexpr int64_t max_attachments = 4096;
    const auto body = fixed_body(file, position, attachment_directory_id);
    if (!body) {
        return std::nullopt;
    }
    const int64_t count = HeaderFields{*body}.number<uint32_t>(0);
    AttachmentDirectory directory{
        .entries = {position + segment_header_bytes + fixed_body_bytes, count * entry_bytes}};
    if (!lies_within(file, directory.entries)) {
        return std::nullopt;
    }
    if (count > max_attachments) {
        fail("it has {} attachments, and the limit is {}", count, max_attachments);
    }
    const std::string entries = bytes_in(file, directory.entries);
    for (int64_t n = 0; n < count; ++n) {
        directory.positions.push_back(HeaderFields{entries}.number<int64_t>(n * entry_bytes + 12));
    }
    return directory;
}

} // namespace dicer::czi
