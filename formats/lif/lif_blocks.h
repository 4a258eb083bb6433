// A LIF file is XML that describes every image, and then blocks of memory, with no index.
#pragma once

#include "core/dataset/byte_ledger.h"

#include <string>
#include <string_view>
#include <vector>

namespace dicer::lif {

struct MemoryBlock {
    std::string id;
    ByteRange header;
    ByteRange data; // as far as the file has it
};

bool has_lif_signature(std::string_view head);

// Of the text, in UTF-16.
ByteRange xml_range(const File& file);

// From `start` up to the end of the file, or to the first bytes that are no block.
std::vector<MemoryBlock> read_blocks(const File& file, int64_t start, bool has_long_sizes);

} // namespace dicer::lif
