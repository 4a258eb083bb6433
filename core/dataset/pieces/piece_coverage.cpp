#include "core/dataset/pieces/piece_coverage.h"

#include "core/dataset/pieces/piece_cells.h"
#include "core/dataset/pieces/plain_pieces.h"
#include "core/verify/packed.h"
#include "core/verify/window.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>

namespace dicer {
namespace {

// The largest box within `box` that lies wholly on one side of `cover`.
Box beside(const Box& box, const Box& cover) {
    const Box both = overlap(box, cover);
    if (element_count(both.shape) == 0) {
        return box;
    }
    Box best{box.origin, Shape(box.shape.size(), 0)};
    for (size_t d = 0; d < box.shape.size(); ++d) {
        Box before = box;
        before.shape[d] = both.origin[d] - box.origin[d];
        Box after = box;
        after.origin[d] = both.end(d);
        after.shape[d] = box.end(d) - both.end(d);
        for (const Box& side : {before, after}) {
            if (element_count(side.shape) > element_count(best.shape)) {
                best = side;
            }
        }
    }
    return best;
}

// What the bits above a value hold, from the best to the worst.
enum class HighBits { as_read, zeros, more };

// One piece, and how much of it the array has.
struct PieceShare {
    const OpenPiece& piece;
    const PieceForm& form;
    Box shown; // a part that no later piece covers
    bool is_partly_hidden = false;
    HighBits high_bits = HighBits::as_read;
};

HighBits high_bits_of(const PieceTable& pieces, PlainPieceReader& reader, const OpenPiece& piece) {
    const ElementType& type = pieces.type();
    const int bits = pieces.forms()[piece.form].value_bits;
    HighBits worst = HighBits::as_read;
    if (bits == 0) {
        return worst;
    }
    const Shape step = lengthened(Shape(piece.box.shape.size(), 1), piece.box.shape, 64 * KiB);
    for (int64_t n = 0, count = tile_count(piece.box, step); n < count; ++n) {
        const Bytes elements = reader.stored_elements(piece, nth_tile(piece.box, step, n));
        for (int64_t at = 0; at < std::ssize(elements); at += type.bytes) {
            const Bytes element = elements.subspan(at, type.bytes);
            const auto is_read_as = [&](Kind kind) {
                const uint64_t value = plain_low_bits(element, bits, kind);
                return std::memcmp(element.data(), &value, element.size()) == 0;
            };
            if (is_read_as(type.kind)) {
                continue;
            }
            if (!is_read_as(Kind::unsigned_integer)) {
                return HighBits::more;
            }
            worst = HighBits::zeros;
        }
    }
    return worst;
}

// Leaves out the pieces that lie in a temporary copy, unless `with_copies`.
void for_each_share(const PieceTable& pieces, bool with_copies,
                    const std::function<void(const PieceShare&)>& visit) {
    const PieceCells cells(pieces);
    PlainPieceReader reader(pieces);
    for (int64_t n = 0; n < pieces.size(); ++n) {
        if (!with_copies && pieces.file(pieces.piece(n).file).is_copy) {
            continue;
        }
        const OpenPiece& piece = reader.open(n);
        const Box in_array = overlap(piece.box, whole(pieces.shape()));
        Box shown = in_array;
        for (const int64_t other : cells.meeting(in_array)) {
            if (other > n) {
                shown = beside(shown, pieces.piece(other).box);
            }
        }
        visit({.piece = piece,
               .form = pieces.forms()[piece.form],
               .shown = shown,
               .is_partly_hidden = shown.shape != in_array.shape,
               .high_bits = high_bits_of(pieces, reader, piece)});
    }
}

// The innermost axes of an uncompressed piece, as far as their gaps are at most `gap_of(span)`.
template <class Gap>
Shape inner_part(const PieceTable& pieces, const Piece& piece, const Gap& gap_of) {
    const Shape strides = pieces.strides_of(piece);
    const AxisOrder order = order_of(strides);
    Shape part(strides.size(), 1);
    int64_t span = pieces.type().bytes;
    for (auto d = order.rbegin(); d != order.rend(); ++d) {
        if (piece.box.shape[*d] > 1 && strides[*d] - span > gap_of(span)) {
            break;
        }
        part[*d] = piece.box.shape[*d];
        span += (part[*d] - 1) * strides[*d];
    }
    return part;
}

// Between two of these there is room for the elements of another piece.
Shape stretch_of(const PieceTable& pieces, const Piece& piece) {
    return inner_part(pieces, piece, [](int64_t span) { return span - 1; });
}

ByteRange bytes_of_part(const PieceTable& pieces, const Piece& piece, const Box& part) {
    const Shape strides = pieces.strides_of(piece);
    ByteRange range{piece.offset, pieces.type().bytes};
    for (size_t d = 0; d < strides.size(); ++d) {
        range.offset += (part.origin[d] - piece.box.origin[d]) * strides[d];
        range.size += (part.shape[d] - 1) * strides[d];
    }
    return range;
}

// Whether the bytes between the elements of one stretch are all zeros.
bool has_empty_gaps(const PieceTable& pieces, PlainPieceReader& reader, const OpenPiece& piece,
                    const Box& stretch) {
    const auto count_set = [](ConstBytes bytes) {
        return std::ssize(bytes) - std::ranges::count(bytes, std::byte{0});
    };
    const ByteRange range = bytes_of_part(pieces, piece, stretch);
    if (range.size == element_count(stretch.shape) * pieces.type().bytes) {
        return true;
    }
    // The elements must account for every byte that is not zero.
    int64_t unexplained = 0;
    for (int64_t at = range.offset; at < range.end(); at += MiB) {
        unexplained +=
            count_set(bytes_of(bytes_in(*piece.input, {at, std::min(MiB, range.end() - at)})));
    }
    const Shape step = lengthened(Shape(stretch.shape.size(), 1), stretch.shape, 256 * KiB);
    for (int64_t n = 0, count = tile_count(stretch, step); n < count; ++n) {
        unexplained -= count_set(reader.stored_elements(piece, nth_tile(stretch, step, n)));
    }
    return unexplained == 0;
}

} // namespace

void visit_pixel_ranges(const PieceTable& pieces, Inventory& inventory, const VisitPixels& visit) {
    std::map<std::string, std::string> lost; // the first file in which each kind of loss occurs
    PlainPieceReader reader(pieces);
    for_each_share(pieces, true, [&](const PieceShare& share) {
        const OpenPiece& piece = share.piece;
        const auto note = [&](const char* what) { lost.try_emplace(what, piece.input->name()); };
        if (share.is_partly_hidden) {
            note("the pixels that overlapping tiles hide");
        }
        if (share.high_bits == HighBits::more) {
            note("the bits above those that the pixels are said to use");
        }
        if (share.form.is_encoded()) {
            if (!piece.is_in_copy) {
                visit(piece.file, {piece.offset, piece.size});
            }
            return;
        }
        const Shape shape = stretch_of(pieces, piece);
        for (int64_t n = 0, count = tile_count(piece.box, shape); n < count; ++n) {
            const Box stretch = nth_tile(piece.box, shape, n);
            if (!has_empty_gaps(pieces, reader, piece, stretch)) {
                note("the bytes between the rows or the pixels");
            }
            if (!piece.is_in_copy) {
                visit(piece.file, bytes_of_part(pieces, piece, stretch));
            }
        }
    });
    for (const auto& [what, file] : lost) {
        inventory.add_data(fmt::format("{}, in {}", what, file));
    }
}

void subtract_pieces(const PieceTable& pieces, ByteLedger& ledger, Inventory& inventory) {
    visit_pixel_ranges(pieces, inventory, [&](size_t, ByteRange range) { ledger.subtract(range); });
}

void visit_stored_pieces(const PieceTable& pieces, const VisitRange& visit) {
    // Shorter stretches are not worth a line of the index each.
    constexpr int64_t least_stretch_bytes = 256;
    for_each_share(pieces, false, [&](const PieceShare& share) {
        const OpenPiece& piece = share.piece;
        if (share.form.is_encoded()) {
            if (!share.is_partly_hidden && share.high_bits != HighBits::more &&
                !share.form.only_packs) {
                visit({.file = piece.input->name(),
                       .offset = piece.offset,
                       .box = share.shown,
                       .compressed_bytes = piece.size});
            }
            return;
        }
        // The rest's index has no way to say that samples are in another order.
        if (share.high_bits != HighBits::as_read || !share.form.sample_order.empty()) {
            return;
        }
        const Shape shape = inner_part(pieces, piece, [](int64_t span) {
            return span < least_stretch_bytes ? max_array_bytes : span - 1;
        });
        for (int64_t n = 0, count = tile_count(piece.box, shape); n < count; ++n) {
            const Box part = overlap(nth_tile(piece.box, shape, n), share.shown);
            if (element_count(part.shape) > 0) {
                visit({.file = piece.input->name(),
                       .offset = bytes_of_part(pieces, piece, part).offset,
                       .box = part,
                       .strides = pieces.strides_of(piece),
                       .big_endian = share.form.big_endian});
            }
        }
    });
}

} // namespace dicer
