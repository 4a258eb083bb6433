#pragma once

#include "core/codec/decode.h"

#include <array>

namespace dicer {

// The converter's decoder. `verify` has `PlainDecoder`, and cannot link this one.
class Decoder : public AnyDecoder {
public:
    Bytes decode(std::span<const Filter> filters, Bytes stored, int64_t most) override;

private:
    size_t undo(const Filter& filter, ConstBytes in, Bytes out);
    size_t unbitshuffle(const Filter& filter, ConstBytes in, Bytes out);

    std::array<Buffer, 2> buffers_;
    Buffer block_;
    Decompressor libraries_;
};

} // namespace dicer
