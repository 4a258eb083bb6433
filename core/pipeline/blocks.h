// A chunked source says where its blocks are, and one reader fetches and decodes them.
#pragma once

#include "core/array/value.h"
#include "core/codec/filter.h"
#include "core/pipeline/source.h"
#include "core/system/file.h"

#include <variant>

namespace dicer {

// A block that its writer left out. It reads as the fill value.
struct AbsentBytes {};

// Bytes in a file or a store, and the filters that made them, in the order of encoding.
struct EncodedBytes {
    StoredObject object;
    std::span<const Filter> filters;
    // For a last strip, which writers may pad: the most that it decodes to, if more than its box.
    int64_t most_bytes = 0;
};

// The elements as they are, from `offset` on. Only those that are wanted are read.
struct UncompressedBytes {
    std::shared_ptr<const File> file;
    int64_t offset = 0;
};

// One Blosc frame, of which only the wanted parts are decoded. Within a `sheet`, the gaps between
// a box's rows are too short to be worth skipping.
struct BloscRows {
    StoredObject object;
    Shape sheet;
};

// What a format's own library has fetched, and the filters that are left to undo.
struct FetchedBytes {
    Bytes bytes; // empty if the block is absent; valid until the next fetch
    std::span<const Filter> filters;
};
using OpaqueFetch = std::function<FetchedBytes()>;

struct Block {
    Box box;       // may reach past the array, where the block is padded
    Shape strides; // of its decoded elements
    bool big_endian = false;
    std::variant<AbsentBytes, EncodedBytes, UncompressedBytes, BloscRows, OpaqueFetch> bytes;
    int64_t number = 0; // tells apart blocks that have the same box
};

// Finds the blocks of one array. For one thread.
class BlockList {
public:
    using Visit = std::function<void(const Block&)>;

    virtual ~BlockList() = default;

    // Visits each block that meets `box`. Where they overlap, the last one counts. A block is valid
    // only during its visit.
    virtual void locate(const Box& box, const Visit& visit) = 0;
    // Whether parts of the array lie in no block, as between the tiles of a mosaic.
    virtual bool has_gaps() const { return false; }
    // What to call the block that is being visited; empty if its own errors say that.
    virtual std::string name_of(const Block& block) const = 0;
};

Source block_source(ArrayInfo info, Access access, Value fill,
                    std::function<std::unique_ptr<BlockList>()> list_blocks);

} // namespace dicer
