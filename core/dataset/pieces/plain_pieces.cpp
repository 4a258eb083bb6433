#include "core/dataset/pieces/plain_pieces.h"

#include "core/dataset/pieces/piece_cells.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <cstring>

namespace dicer {
namespace {

void put_samples_in_order(const Shape& order, int64_t sample_bytes, Bytes pixels) {
    std::vector<int64_t> sources; // of each byte of a pixel
    for (const int64_t sample : order) {
        for (int64_t n = 0; n < sample_bytes; ++n) {
            sources.push_back(sample * sample_bytes + n);
        }
    }
    std::vector<std::byte> stored(sources.size());
    for (size_t at = 0; !stored.empty() && at < pixels.size(); at += stored.size()) {
        std::memcpy(stored.data(), &pixels[at], stored.size());
        for (size_t n = 0; n < stored.size(); ++n) {
            pixels[at + n] = stored[sources[n]];
        }
    }
}

void lay_piece(const PieceTable& pieces, PlainPieceReader& reader, const OpenPiece& piece,
               const Box& box, Bytes out) {
    const PieceForm& form = pieces.forms()[piece.form];
    const ElementType& type = pieces.type();
    Box part = overlap(piece.box, box);
    if (element_count(part.shape) == 0) {
        return;
    }
    if (!form.sample_order.empty()) {
        part.origin.back() = 0;
        part.shape.back() = std::ssize(form.sample_order);
    }
    const Bytes elements = reader.stored_elements(piece, part);
    put_samples_in_order(form.sample_order, type.bytes, elements);
    for (int64_t at = 0; form.value_bits > 0 && at < std::ssize(elements); at += type.bytes) {
        const Bytes element = elements.subspan(at, type.bytes);
        const uint64_t value = plain_low_bits(element, form.value_bits, type.kind);
        std::memcpy(element.data(), &value, element.size());
    }
    copy_overlap(part, elements, box, out, type.bytes);
}

// Of an uncompressed array: enough of a piece for a long read.
Shape cheap_block(const PieceTable& pieces) {
    constexpr int64_t long_read_bytes = 16 * KiB;
    Shape block(pieces.shape().size(), 1);
    if (pieces.size() == 0) {
        return block;
    }
    const Shape strides = pieces.strides_of(pieces.piece(0));
    for (size_t d = 0; d < block.size(); ++d) {
        block[d] = std::clamp<int64_t>(long_read_bytes / std::max<int64_t>(1, strides[d]), 1,
                                       pieces.longest()[d]);
    }
    return block;
}

} // namespace

PlainPieceReader::PlainPieceReader(const PieceTable& pieces)
    : pieces_(pieces), opener_(pieces),
      piece_bytes_(std::make_shared<const File>(File::remote(
          "a piece", {.size = max_array_bytes, .read_at = [this](int64_t offset, Bytes out) {
                          read_bytes(offset, out);
                      }}))) {}

void PlainPieceReader::read_bytes(int64_t offset, Bytes out) {
    const PieceForm& form = pieces_.forms()[current_->form];
    if (!form.is_encoded()) {
        current_->input->read_at(current_->offset + offset, out);
        return;
    }
    const ConstBytes all = opener_.decoded(*current_, decoder_, form.decode);
    std::memcpy(out.data(), &all[offset], out.size());
}

Bytes PlainPieceReader::stored_elements(const OpenPiece& piece, const Box& part) {
    current_ = &piece;
    if (rows_shape_ != piece.box.shape || rows_form_ != piece.form) {
        rows_ = plain_flat({.shape = piece.box.shape, .type = pieces_.type()}, piece_bytes_,
                           strided_layout(piece.box.shape, pieces_.strides_of(piece), 0),
                           pieces_.forms()[piece.form].big_endian)
                    .open();
        rows_shape_ = piece.box.shape;
        rows_form_ = piece.form;
    }
    Box within = part;
    std::ranges::transform(part.origin, piece.box.origin, within.origin.begin(), std::minus{});
    const int64_t size = element_count(part.shape) * pieces_.type().bytes;
    const Bytes elements = elements_.reserve(size).first(size);
    rows_(within, elements);
    return elements;
}

uint64_t plain_low_bits(ConstBytes element, int bits, Kind kind) {
    uint64_t value = 0;
    std::memcpy(&value, element.data(), element.size());
    const uint64_t range = uint64_t{1} << static_cast<unsigned>(bits);
    value %= range;
    return kind == Kind::signed_integer && value >= range / 2 ? value - range : value;
}

PlainArray plain_pieces(ArrayInfo info, const std::shared_ptr<const PieceTable>& pieces) {
    const auto cells = std::make_shared<const PieceCells>(*pieces);
    const auto open = [pieces, cells] {
        return [pieces, cells, reader = std::make_shared<PlainPieceReader>(*pieces)](const Box& box,
                                                                                     Bytes out) {
            std::ranges::fill(out, std::byte{0});
            for (const int64_t number : cells->meeting(box)) {
                lay_piece(*pieces, *reader, reader->open(number), box, out);
            }
        };
    };
    const auto file_of = [pieces, cells](const Shape& point) {
        const std::vector<int64_t> found = cells->meeting({point, Shape(point.size(), 1)});
        PieceOpener opener(*pieces);
        return found.empty() ? std::string() : opener.open(found.back()).input->name();
    };
    int64_t samples = 1; // that are read for each one that is wanted
    for (const PieceForm& form : pieces->forms()) {
        samples = std::max(samples, std::ssize(form.sample_order));
    }
    return {.info = std::move(info),
            .block = pieces->has_encoded() ? pieces->longest() : cheap_block(*pieces),
            .decodes = pieces->has_encoded(),
            .reader_bytes = MiB + pieces->decoding_bytes(),
            .bytes_per_element = samples * pieces->type().bytes,
            .shared_bytes = pieces->held_bytes() + cells->held_bytes(),
            .open = open,
            .file_of = file_of};
}

} // namespace dicer
