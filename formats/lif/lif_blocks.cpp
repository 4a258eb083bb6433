#include "formats/lif/lif_blocks.h"

#include "core/dataset/header_fields.h"
#include "core/dataset/utf16.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace dicer::lif {
namespace {

constexpr uint32_t block_mark = 0x70;
constexpr char field_mark = '*';
constexpr size_t first_field = 8; // after the mark and the length of the header
constexpr size_t xml_start = first_field + 1 + sizeof(uint32_t);
constexpr int64_t most_xml_bytes = 256 * MiB;
constexpr int64_t longest_block_header = KiB;
constexpr size_t most_blocks = size_t{1} << 20;

bool starts_as_block(std::string_view head) {
    return head.size() >= xml_start && HeaderFields{head}.number<uint32_t>(0) == block_mark &&
           head[first_field] == field_mark;
}

std::optional<MemoryBlock> block_at(const File& file, int64_t offset, bool has_long_sizes) {
    const int64_t left = file.size() - offset;
    const std::string head = bytes_in(file, {offset, std::min(left, longest_block_header)});
    const size_t id_field = first_field + 1 + (has_long_sizes ? sizeof(int64_t) : sizeof(uint32_t));
    const size_t id_start = id_field + 1 + sizeof(uint32_t);
    if (!starts_as_block(head) || head.size() < id_start || head[id_field] != field_mark) {
        return std::nullopt;
    }
    const HeaderFields fields{head};
    const int64_t size = has_long_sizes ? fields.number<int64_t>(first_field + 1)
                                        : fields.number<uint32_t>(first_field + 1);
    const size_t id_bytes = size_t{2} * fields.number<uint32_t>(id_field + 1);
    if (size < 0 || id_bytes > head.size() - id_start) {
        return std::nullopt;
    }
    const ByteRange header{offset, static_cast<int64_t>(id_start + id_bytes)};
    return MemoryBlock{.id = utf8_from_utf16(head.substr(id_start, id_bytes)),
                       .header = header,
                       .data = {header.end(), std::min(size, left - header.size)}};
}

} // namespace

// A LOF file begins alike, but with a name in place of the XML.
bool has_lif_signature(std::string_view head) {
    using namespace std::string_view_literals;
    return starts_as_block(head) && head.substr(xml_start).starts_with("<\0"sv);
}

ByteRange xml_range(const File& file) {
    const std::string head = file.head(xml_start);
    if (!starts_as_block(head)) {
        damaged("its header is damaged");
    }
    const ByteRange range{xml_start,
                          int64_t{2} * HeaderFields{head}.number<uint32_t>(first_field + 1)};
    if (range.end() > file.size()) {
        damaged("it is cut short inside its XML header, before any image");
    }
    if (range.size > most_xml_bytes) {
        fail("its XML header is past the limit of {}", size_text(most_xml_bytes));
    }
    return range;
}

std::vector<MemoryBlock> read_blocks(const File& file, int64_t start, bool has_long_sizes) {
    std::vector<MemoryBlock> blocks;
    while (auto block = block_at(file, start, has_long_sizes)) {
        if (blocks.size() == most_blocks) {
            fail("it is past the limit of {} memory blocks", most_blocks);
        }
        start = block->data.end();
        blocks.push_back(std::move(*block));
    }
    return blocks;
}

} // namespace dicer::lif
