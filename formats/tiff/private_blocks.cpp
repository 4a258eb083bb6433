#include "formats/tiff/private_blocks.h"

#include "core/array/value.h"
#include "formats/tiff/other_tags.h"

#include <algorithm>

namespace dicer::tiff {
namespace {

Json block_json(const std::string& bytes) {
    const std::string text = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
    return text.find('\0') == std::string::npos && is_utf8(text) ? text : hex_text(bytes_of(bytes));
}

} // namespace

bool holds_text(const PageTags& page, ByteRange range) {
    const std::string bytes = page.bytes_at(range);
    return std::ssize(bytes) == range.size && is_utf8(bytes);
}

Json blocks_json(const PageTags& first, const PrivateBlocks& found) {
    Json kept = Json::object();
    int64_t room = most_tag_bytes;
    for (const PrivateBlock& block : found.blocks) {
        if (!block.key.empty() && block.range.size <= room &&
            block.range.end() <= first.file().size()) {
            kept[block.key] = block_json(first.bytes_at(block.range));
            room -= block.range.size;
        }
    }
    return kept;
}

void subtract_private_blocks(const PageTags& first, const PrivateBlocks& found, ByteLedger& ledger,
                             Inventory& inventory) {
    const Json kept = blocks_json(first, found);
    for (const PrivateBlock& block : found.blocks) {
        const bool is_kept = kept.contains(block.key);
        if (!block.key.empty() && !is_kept && !holds_text(first, block.range)) {
            continue; // so large that it may as well be pixels
        }
        ledger.subtract(block.range);
        if (!block.key.empty() &&
            !(is_kept && inventory.held.has(HeldMetadata::any_array, {"tiff_blocks", block.key},
                                            kept.at(block.key)))) {
            inventory.add_note(
                fmt::format("{}'s settings in {}", found.owner, first.file().name()));
        }
    }
}

} // namespace dicer::tiff
