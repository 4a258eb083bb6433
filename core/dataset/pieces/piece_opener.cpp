#include "core/dataset/pieces/piece_opener.h"

#include "core/array/text.h"

#include <algorithm>
#include <utility>

namespace dicer {

const OpenPiece& PieceOpener::open(int64_t number) {
    if (last_ && last_->number == number) {
        return *last_;
    }
    OpenPiece piece{pieces_.piece(number), number};
    if (const auto before = std::exchange(last_, std::nullopt);
        before && before->file == piece.file) {
        piece.input = before->input;
        piece.is_in_copy = before->is_in_copy;
    } else {
        const PieceFile file = pieces_.file(piece.file);
        piece.input = file.open();
        piece.is_in_copy = file.is_copy;
        file_bytes_ = piece.input->size();
    }
    pieces_.read_header(*piece.input, piece);
    if (!pieces_.forms().at(piece.form).is_encoded()) {
        piece.size = pieces_.span_of(piece);
    }
    if (piece.offset < 0 || piece.size < 0 || piece.size > file_bytes_ - piece.offset) {
        damaged("{} is truncated or damaged: it has {} bytes, and there should be {} bytes of "
                "pixels at offset {}",
                piece.input->name(), file_bytes_, piece.size, piece.offset);
    }
    last_ = std::move(piece);
    return *last_;
}

ConstBytes PieceOpener::decoded(const OpenPiece& piece, AnyDecoder& filters,
                                const DecodePiece& decode) {
    if (decoded_number_ != piece.number) {
        decoded_number_.reset();
        decoded_ = concerning(fmt::format("{}: cannot read the pixels at offset {}",
                                          piece.input->name(), piece.offset),
                              [&] { return decode_anew(piece, filters, decode); });
        decoded_number_ = piece.number;
    }
    return decoded_;
}

ConstBytes PieceOpener::decode_anew(const OpenPiece& piece, AnyDecoder& filters,
                                    const DecodePiece& decode) {
    // Noise can grow under a picture codec, but not like this.
    constexpr int64_t most_growth = 8;
    const PieceForm& form = pieces_.forms()[piece.form];
    const int64_t span = pieces_.span_of(piece);
    const int64_t most = pieces_.most_decoded_bytes();
    if (piece.size > std::min(max_encoded_piece_bytes, most_growth * most + 16 * MiB)) {
        damaged("they are said to take {}, but hold only {}", size_text(piece.size),
                size_text(span));
    }
    // Room for any piece, so that the buffer need not grow again.
    const Bytes stored =
        stored_.reserve(std::max(stored_bound(most), piece.size)).first(piece.size);
    piece.input->read_at(piece.offset, stored);
    if (decode) {
        const Bytes out = picture_.reserve(most).first(span + form.spare_bytes);
        decode(stored, piece.box.shape, out);
        return out;
    }
    const Bytes out = filters.decode(form.filters, stored, span + form.spare_bytes);
    if (std::ssize(out) < span || std::ssize(out) > span + form.spare_bytes) {
        damaged("they have {} bytes where their shape needs {}", out.size(), span);
    }
    return out;
}

} // namespace dicer
