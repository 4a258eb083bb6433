#include "formats/czi/czi_directory.h"

#include "core/dataset/header_fields.h"
#include "core/dataset/pieces/piece_table.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace dicer::czi {
namespace {

// A file whose subblocks had more would only be trying to use up memory.
constexpr size_t max_outlines = 65536;

int64_t entry_bytes_of(std::string_view entry) {
    if (!entry.starts_with("DV")) {
        if (entry.starts_with("DE")) {
            fail("dicer cannot read a CZI directory of the early kind DE");
        }
        damaged("its directory is damaged");
    }
    const int64_t dimensions = HeaderFields{entry}.number<uint32_t>(28);
    if (dimensions > max_dimensions) {
        damaged("its directory has an entry with {} dimensions", dimensions);
    }
    return entry_header_bytes + dimensions * dimension_bytes;
}

void read_dimension(const HeaderFields& fields, Subblock& subblock, Outline& outline) {
    const std::string name = fields.text(0, 4);
    const auto start = fields.number<int32_t>(4);
    const auto size = fields.number<int32_t>(8);
    const auto stored = fields.number<int32_t>(16);
    const size_t d = name.size() == 1 ? dimension_letters.find(name[0]) : std::string_view::npos;
    if (d == std::string_view::npos) {
        if (start != 0 || size > 1) {
            fail("dicer does not know the CZI dimension '{}'", xml_safe(name));
        }
        return;
    }
    subblock.start.at(d) = start;
    if (d <= mosaic_tile) { // an index, whose size means nothing
        return;
    }
    if (size < 1 || stored < 0 || outline.nesting.find(name) != std::string::npos) {
        damaged("its directory has a subblock whose size along {} makes no sense", name);
    }
    outline.size.at(d) = size;
    outline.stored.at(d) = d >= row && stored > 0 ? stored : size;
    if (outline.stored.at(d) > 1) {
        outline.nesting += name;
    }
}

class DirectoryBuilder {
public:
    explicit DirectoryBuilder(int32_t part) : part_(part) {}

    // `entry` is whole.
    void add(std::string_view entry, std::optional<int64_t> position = std::nullopt) {
        const HeaderFields fields{entry};
        if (const auto part = fields.number<int32_t>(14); part != 0 && part != part_) {
            fail("dicer cannot read a CZI that is spread over several files; save it as one file "
                 "in ZEN");
        }
        Subblock subblock{.position = position.value_or(fields.number<int64_t>(6))};
        subblock.start[scene] = no_scene;
        Outline outline{.pixel_type = fields.number<int32_t>(2),
                        .compression = fields.number<int32_t>(18),
                        .is_marked_as_level = fields.number<uint8_t>(22) != 0};
        outline.size.fill(1);
        outline.stored.fill(1);
        for (size_t at = entry_header_bytes; at < entry.size(); at += dimension_bytes) {
            read_dimension({entry.substr(at)}, subblock, outline);
        }
        if (outline.nesting == "YX") { // a plane is stored in rows, however its entry lists them
            outline.nesting = "XY";
        }
        subblock.outline = number_of(outline);
        require_within_limit(std::ssize(directory.subblocks) + 1);
        directory.subblocks.push_back(subblock);
    }

    static void require_within_limit(int64_t count) {
        if (count > max_pieces) {
            fail("it has more subblocks than the limit of {}", max_pieces);
        }
    }

    Directory directory;

private:
    uint32_t number_of(const Outline& outline) {
        const auto [known, is_new] = numbers_.try_emplace({outline.pixel_type, outline.compression,
                                                           outline.is_marked_as_level, outline.size,
                                                           outline.stored, outline.nesting},
                                                          static_cast<uint32_t>(numbers_.size()));
        if (is_new) {
            directory.outlines.push_back(outline);
        }
        if (numbers_.size() > max_outlines) {
            fail("its subblocks have more sizes than the limit of {}", max_outlines);
        }
        return known->second;
    }

    int32_t part_;
    std::map<std::tuple<int32_t, int32_t, bool, Coordinates, Coordinates, std::string>, uint32_t>
        numbers_;
};

} // namespace

PixelType pixel_type_numbered(int32_t number) {
    static const std::map<int32_t, PixelType> types{
        {0, {"Gray8", {Kind::unsigned_integer, 1}}},
        {1, {"Gray16", {Kind::unsigned_integer, 2}}},
        {2, {"Gray32Float", {Kind::real, 4}}},
        {3, {"Bgr24", {Kind::unsigned_integer, 1}, 3}},
        {4, {"Bgr48", {Kind::unsigned_integer, 2}, 3}},
        {8, {"Bgr96Float", {Kind::real, 4}, 3}},
        {9, {"Bgra32", {Kind::unsigned_integer, 1}, 4}},
        {10, {"Gray64ComplexFloat", {Kind::complex, 8}}},
        {11, {"Bgr192ComplexFloat", {Kind::complex, 8}, 3}},
        {12, {"Gray32", {Kind::signed_integer, 4}}},
        {13, {"Gray64Float", {Kind::real, 8}}}};
    const auto found = types.find(number);
    if (found == types.end()) {
        fail("dicer does not know the CZI pixel type {}", number);
    }
    return found->second;
}

std::optional<Directory> read_directory(const File& file, const FileHeader& header) {
    constexpr int64_t count_bytes = 128;
    constexpr int64_t longest_entry = entry_header_bytes + max_dimensions * dimension_bytes;
    const auto segment = segment_at(file, header.directory);
    if (!segment || segment->id != directory_id) {
        return std::nullopt;
    }
    const int64_t end = std::min(segment->body.end(), file.size());
    const int64_t first = segment->body.offset + count_bytes;
    if (first > end) {
        return std::nullopt;
    }
    const int64_t count =
        HeaderFields{bytes_in(file, {segment->body.offset, 4})}.number<uint32_t>(0);
    if (count * entry_header_bytes > end - first) {
        return std::nullopt;
    }
    DirectoryBuilder::require_within_limit(count);
    DirectoryBuilder builder(header.part);
    builder.directory.subblocks.reserve(static_cast<size_t>(count));
    std::string window;
    std::string_view ahead;
    int64_t at = first;
    for (int64_t n = 0; n < count; ++n) {
        if (std::ssize(ahead) < std::min(longest_entry, end - at)) {
            window = bytes_in(file, {at, std::min(MiB, end - at)});
            ahead = window;
        }
        if (std::ssize(ahead) < entry_header_bytes || std::ssize(ahead) < entry_bytes_of(ahead)) {
            return std::nullopt;
        }
        const int64_t size = entry_bytes_of(ahead);
        builder.add(ahead.substr(0, size));
        ahead.remove_prefix(size);
        at += size;
    }
    builder.directory.entries = {first, at - first};
    return std::move(builder.directory);
}

Directory rebuilt_directory(const File& file, const FileHeader& header) {
    DirectoryBuilder builder(header.part);
    for_each_segment(file, [&](const Segment& segment) {
        if (segment.id == subblock_id && has_whole_subblock(file, segment.position)) {
            const std::string entry =
                bytes_in(file, read_subblock_parts(file, segment.position).entry);
            builder.add(entry.substr(0, entry_bytes_of(entry)), segment.position);
        }
    });
    return std::move(builder.directory);
}

} // namespace dicer::czi
