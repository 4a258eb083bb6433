#pragma once

#include "core/kernels/box_copier.h"
#include "core/pipeline/source.h"

namespace dicer {

// The base of a reader for a format that stores its array as a grid of blocks.
class BlockReader : public Reader {
public:
    BlockReader(Shape block, std::vector<std::byte> fill);

    void read(const Box& box, const View& out) final;

private:
    // The block at this position in the grid, valid until the next call; null if it is not stored.
    virtual ConstView decode(const Shape& index) = 0;

    Shape block_;
    std::vector<std::byte> fill_;
    BoxCopier copier_;
    Shape held_index_;
    ConstView held_;
};

} // namespace dicer
