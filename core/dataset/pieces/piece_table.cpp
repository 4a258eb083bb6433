#include "core/dataset/pieces/piece_table.h"

#include "core/array/layout.h"
#include "core/array/text.h"
#include "core/codec/decode.h"
#include "core/store/files.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {

PieceFile held_file(std::shared_ptr<const File> file) {
    return {.open = [file = std::move(file)] { return file; }};
}

PieceFile file_named(const Path& path) {
    return {
        .open = [name =
                     path.string()] { return std::make_shared<const File>(open_input_file(name)); },
        .name = path};
}

PieceTable::PieceTable(Shape shape, ElementType type)
    : shape_(std::move(shape)), type_(std::move(type)), longest_(shape_.size(), 1) {}

size_t PieceTable::add_form(PieceForm form) {
    if (form.value_bits >= 8 * type_.bytes || !is_integer(type_)) {
        form.value_bits = 0;
    }
    if (std::ranges::is_sorted(form.sample_order)) {
        form.sample_order.clear();
    }
    form.big_endian = form.big_endian && word_bytes(type_) > 1;
    forms_.push_back(std::move(form));
    return forms_.size() - 1;
}

size_t PieceTable::add_file(PieceFile file) {
    files_.push_back(std::move(file));
    return files_.size() - 1;
}

void PieceTable::add(const Piece& piece) {
    if (size() == max_pieces) {
        fail("an array in more than {} frames or tiles is past the limit", max_pieces);
    }
    const Box all = whole(shape_);
    const Box part = overlap(piece.box, all);
    if (element_count(part.shape) == 0) {
        return;
    }
    Shape lead = part.origin;
    for (size_t d = 0; d < lead.size(); ++d) {
        lead[d] -= piece.box.origin[d];
        longest_[d] = std::max(longest_[d], part.shape[d]);
    }
    const auto [known, is_new] = outline_numbers_.try_emplace(
        {piece.form, piece.box.shape, lead}, static_cast<uint32_t>(outlines_.size()));
    if (is_new) {
        note_outline(piece);
        outlines_.push_back({.form = piece.form, .shape = piece.box.shape, .lead = lead});
    }
    if (forms_[piece.form].is_encoded()) {
        most_stored_ = std::max(most_stored_, std::min(piece.size, max_encoded_piece_bytes));
    }
    records_.push_back({.corner = ravel(part.origin, all),
                        .offset = piece.offset,
                        .size = piece.size,
                        .outline = known->second,
                        .file = static_cast<uint32_t>(piece.file)});
}

void PieceTable::note_outline(const Piece& piece) {
    const PieceForm& form = forms_.at(piece.form);
    const int64_t span = span_of(piece);
    if (const int64_t samples = std::ssize(form.sample_order);
        samples > 0 && (piece.box.shape.back() != samples || shape_.back() != samples)) {
        damaged("its pixels do not all have {} samples", samples);
    }
    if (!form.is_encoded()) {
        return;
    }
    if (span + form.spare_bytes > max_encoded_piece_bytes) {
        fail("a compressed frame or tile of {} is past the limit of {}", size_text(span),
             size_text(max_encoded_piece_bytes));
    }
    most_decoded_ = std::max(most_decoded_, span + form.spare_bytes);
}

Piece PieceTable::piece(int64_t number) const {
    const Record& record = records_[number];
    const Outline& outline = outlines_[record.outline];
    Shape origin = unravel(record.corner, shape_);
    std::ranges::transform(origin, outline.lead, origin.begin(), std::minus{});
    return {.box = {std::move(origin), outline.shape},
            .form = outline.form,
            .file = record.file,
            .offset = record.offset,
            .size = record.size};
}

void PieceTable::read_header(const File& file, Piece& piece) const {
    if (read_header_) {
        read_header_(file, piece);
    }
}

Shape PieceTable::strides_of(const Piece& piece) const {
    const Shape& stated = forms_[piece.form].strides;
    return stated.empty() ? packed_strides(piece.box.shape, type_.bytes) : stated;
}

int64_t PieceTable::span_of(const Piece& piece) const {
    const Shape strides = strides_of(piece);
    int64_t span = type_.bytes;
    for (size_t d = 0; d < strides.size(); ++d) {
        if (piece.box.shape[d] == 1) {
            continue;
        }
        if (strides[d] < type_.bytes) {
            damaged("its elements are said to lie {} bytes apart", strides[d]);
        }
        span += checked_product(piece.box.shape[d] - 1, strides[d]);
        if (span > max_array_bytes) {
            damaged("its elements are spread over more bytes than a file can have");
        }
    }
    return span;
}

bool PieceTable::has_encoded() const { return most_decoded_ > 0; }

int64_t PieceTable::decoding_bytes() const {
    if (!has_encoded()) {
        return 0;
    }
    int64_t by_filters = 0;
    int64_t by_decoders = 0;
    for (const PieceForm& form : forms_) {
        if (form.decode) {
            by_decoders = std::max(by_decoders, most_decoded_ + form.decoder_bytes);
        } else if (!form.filters.empty()) {
            by_filters = decoder_bytes(most_decoded_) - stored_bound(most_decoded_);
        }
    }
    return std::max(most_stored_, stored_bound(most_decoded_)) + by_filters + by_decoders;
}

int64_t PieceTable::held_bytes() const {
    constexpr int64_t bytes_per_file = 256;
    const int64_t bytes_per_outline = 256 + 32 * std::ssize(shape_);
    return static_cast<int64_t>(records_.capacity() * sizeof(Record)) +
           std::ssize(files_) * bytes_per_file +
           (std::ssize(outlines_) + std::ssize(forms_)) * bytes_per_outline;
}

} // namespace dicer
