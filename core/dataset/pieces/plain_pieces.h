#pragma once

#include "core/dataset/pieces/piece_opener.h"
#include "core/verify/plain_array.h"
#include "core/verify/plain_decoder.h"

#include <memory>

namespace dicer {

// Reads parts of pieces with `verify`'s code. For one thread.
class PlainPieceReader {
public:
    // `pieces` must outlive it.
    explicit PlainPieceReader(const PieceTable& pieces);
    PlainPieceReader(const PlainPieceReader&) = delete;
    PlainPieceReader& operator=(const PlainPieceReader&) = delete;
    ~PlainPieceReader() = default;

    const OpenPiece& open(int64_t number) { return opener_.open(number); }
    // In C order and little-endian, but with the samples in their stored order and no bits masked.
    // Valid until the next call.
    Bytes stored_elements(const OpenPiece& piece, const Box& part);

private:
    void read_bytes(int64_t offset, Bytes out);

    const PieceTable& pieces_;
    PieceOpener opener_;
    PlainDecoder decoder_;
    const OpenPiece* current_ = nullptr;
    // The bytes of the current piece as a file, so that like pieces share one `rows_`.
    std::shared_ptr<const File> piece_bytes_;
    PlainRead rows_;
    Shape rows_shape_;
    size_t rows_form_ = 0;
    Buffer elements_;
};

// The little-endian integer as a value of `bits` bits, at the same width.
uint64_t plain_low_bits(ConstBytes element, int bits, Kind kind);

PlainArray plain_pieces(ArrayInfo info, const std::shared_ptr<const PieceTable>& pieces);

} // namespace dicer
