// A file wants its elements in its own order, and an output has them in chunks that cut across
// that. So a stretch of the index is gathered until it uses up the chunks that it meets, and those
// are then decoded once, on all threads.
#pragma once

#include "core/keep/index.h"
#include "core/system/buffer.h"
#include "core/system/resources.h"

#include <map>
#include <memory>
#include <vector>

namespace dicer {

// Of a box that is added, with the bytes between its elements.
inline constexpr int64_t most_piece_bytes = MiB;

// An array of the output, and the boxes that it is decoded in.
struct TiledArray {
    PlainArray plain;
    Shape tile;
};

class BoxBatch {
public:
    struct Step {
        IndexItem item;
        size_t first_part = 0; // of a box, in each tile that it meets
        size_t end_part = 0;
    };

    // It keeps its elements in memory if they fit `room`, and otherwise in a temporary file.
    BoxBatch(int64_t room, Resources resources);

    void add(IndexItem item) { steps_.push_back({std::move(item)}); }
    // It must lie within the array.
    void add(FromArray piece, const std::shared_ptr<const TiledArray>& array);
    // Whether to end it here.
    bool is_full() const;

    void decode();
    const std::vector<Step>& steps() const { return steps_; }
    // Once it is decoded: the box of a step, packed in C order. Valid until the next call.
    Bytes elements(const Step& step);
    void clear();

private:
    struct Part {
        Box box;
        int64_t offset = 0; // among the elements of the batch
    };
    struct Tile {
        std::shared_ptr<const TiledArray> array;
        Box box;
        std::vector<size_t> parts;
    };

    // No more of a tile than its parts need, so that damage beside them does no harm.
    Box needed_blocks(const Tile& tile) const;
    Bytes place_of(const Part& part, int64_t element_bytes, Buffer& scratch) const;

    int64_t element_room_;
    size_t most_entries_;
    Resources resources_;
    std::vector<Step> steps_;
    std::vector<Part> parts_;
    std::map<std::pair<std::string, int64_t>, Tile> tiles_;
    int64_t wanted_bytes_ = 0;
    int64_t decoded_bytes_ = 0;
    size_t array_count_ = 0;
    Buffer memory_;
    Bytes in_memory_;
    std::optional<File> spill_;
    Buffer piece_;
    Buffer part_;
};

} // namespace dicer
