// A DM3 or DM4 file is one tree of tags, with the pixels among them.
#pragma once

#include "core/dataset/byte_ledger.h"

#include <optional>
#include <string_view>
#include <vector>

namespace dicer::dm {

struct TagTree { // NOLINT(bugprone-exception-escape): that of the JSON library's destructor
    int64_t version = 0;
    bool big_endian = false; // its values; the structure always is
    // In place of pixels, and of arrays that are too long, it has their `offset` and `bytes`.
    Json root;
    std::vector<ByteRange> left_out; // those, in the order of the file
    int64_t end = 0;
    int64_t held_bytes = 0;
};

// The format has no signature, but a header and a first tag that must make sense.
bool is_dm_header(std::string_view head);
TagTree read_tag_tree(const File& file);

// Where the value of a tag lies, if it was left out.
std::optional<ByteRange> left_out_range(const TagTree& tree, const Json& tag);

} // namespace dicer::dm
