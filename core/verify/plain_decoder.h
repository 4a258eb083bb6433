#pragma once

#include "core/codec/decode.h"

namespace dicer {

// `verify`'s decoder. It shares only the libraries' calls and the checksums with the converter's.
class PlainDecoder : public AnyDecoder {
public:
    Bytes decode(std::span<const Filter> filters, Bytes stored, int64_t most) override;

private:
    // Each of these returns the part of `room` that it filled.
    Bytes undo_into(const Filter& filter, ConstBytes in, Bytes room);
    Bytes undo_bitshuffle(const Filter& filter, ConstBytes in, Bytes room);

    Buffer first_;
    Buffer second_;
    Buffer block_;
    Decompressor libraries_;
};

} // namespace dicer
