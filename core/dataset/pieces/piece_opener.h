// The fetching of a piece's stored bytes, which the converter and `verify` share.
#pragma once

#include "core/codec/decode.h"
#include "core/dataset/pieces/piece_table.h"
#include "core/system/buffer.h"

#include <memory>
#include <optional>

namespace dicer {

// A piece whose header has been read, and which lies within its file.
struct OpenPiece : Piece {
    int64_t number = 0;
    std::shared_ptr<const File> input;
    bool is_in_copy = false;
};

// Keeps the last piece and its file open. For one thread.
class PieceOpener {
public:
    // `pieces` must outlive it.
    explicit PieceOpener(const PieceTable& pieces) : pieces_(pieces) {}

    // Valid until the next call.
    const OpenPiece& open(int64_t number);
    // Of an encoded piece, under its form's strides. Valid until another one is decoded.
    ConstBytes decoded(const OpenPiece& piece, AnyDecoder& filters, const DecodePiece& decode);

private:
    ConstBytes decode_anew(const OpenPiece& piece, AnyDecoder& filters, const DecodePiece& decode);

    const PieceTable& pieces_;
    std::optional<OpenPiece> last_;
    int64_t file_bytes_ = 0;
    Buffer stored_;
    Buffer picture_;
    std::optional<int64_t> decoded_number_;
    ConstBytes decoded_;
};

} // namespace dicer
