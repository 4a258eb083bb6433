// Metadata that instruments write where no tag's value lies: after the header, or behind a pointer
// of their own.
#pragma once

#include "formats/tiff/page_tags.h"

#include <string>
#include <vector>

namespace dicer::tiff {

struct PrivateBlock {
    std::string key; // in the record; empty for marks, pointers and indexes, which are structure
    ByteRange range;
};

struct PrivateBlocks {
    std::string owner; // as in "ScanImage"
    std::vector<PrivateBlock> blocks;
};

// A length that has gone wrong must not hide pixels.
bool holds_text(const PageTags& page, ByteRange range);

// What the record keeps of them, by their keys: text, or bytes in hex.
Json blocks_json(const PageTags& first, const PrivateBlocks& found);

// Takes them from the ledger, and lists them as a note unless the output has them.
void subtract_private_blocks(const PageTags& first, const PrivateBlocks& found, ByteLedger& ledger,
                             Inventory& inventory);

} // namespace dicer::tiff
