// Where a file keeps the elements of an array: in pieces, such as frames, tiles or slices. A format
// lists them, and `pieces_dataset` and `subtract_pieces` do the rest.
#pragma once

#include "core/array/array_info.h"
#include "core/codec/filter.h"
#include "core/system/file.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace dicer {

inline constexpr int64_t max_pieces = int64_t{1} << 24;
// Of an encoded piece, before and after it is decoded.
inline constexpr int64_t max_encoded_piece_bytes = 4 * GiB;

// Fills all of `out` with a piece of this shape. Many threads call it at once.
using DecodePiece = std::function<void(ConstBytes stored, const Shape& shape, Bytes out)>;

// How bytes become elements, which many pieces have in common. With neither `filters` nor `decode`,
// the elements lie in the file as they are, and only those that are wanted are read.
struct PieceForm {
    // In bytes, after any decoding; empty for C order with no gaps. None is negative, and those of
    // axes along which the piece has length 1 do not count.
    Shape strides;
    bool big_endian = false;
    // For each index of the last axis, the one at which it is stored: {2, 1, 0} for blue first.
    // Such a piece spans that axis.
    Shape sample_order;
    // If not 0, only this many low bits of an integer count. The others become 0, or its sign.
    int value_bits = 0;

    std::vector<Filter> filters; // in the order of encoding
    int64_t spare_bytes = 0;     // that decoding may yield past the last element

    DecodePiece decode;        // in place of `filters`
    int64_t decoder_bytes = 0; // the most that it holds, beside `stored` and `out`
    bool only_packs = false;   // `decode` undoes no compression, so --keep rest stores the bytes

    bool is_encoded() const { return !filters.empty() || decode != nullptr; }
};

struct PieceFile {
    // Called whenever a thread turns to this file.
    std::function<std::shared_ptr<const File>()> open;
    // A temporary file, such as an inflated copy, whose offsets are not those of the source.
    bool is_copy = false;
    std::string name; // if it is not held open, so that a remote one can be opened ahead
};

PieceFile held_file(std::shared_ptr<const File> file);
// It is open only while it is read, so there may be any number of these.
PieceFile file_named(const Path& path);

struct Piece {
    Box box; // all that is stored; what lies outside the array is padding
    size_t form = 0;
    size_t file = 0;
    int64_t offset = 0;
    int64_t size = 0; // only if it is encoded
};

// For pieces that begin with a header, which is then read only when the piece is. It may change
// `offset` and `size`, and the `form` of an encoded piece. Many threads call it at once.
using ReadPieceHeader = std::function<void(const File& file, Piece& piece)>;

// Where pieces overlap, the one that was added last counts. Where there is none, elements are 0.
class PieceTable {
public:
    PieceTable(Shape shape, ElementType type);

    // These two return the number that pieces refer to.
    size_t add_form(PieceForm form);
    size_t add_file(PieceFile file);
    // Fails past `max_pieces`. One that lies wholly outside the array is left out.
    void add(const Piece& piece);
    void set_header_reader(ReadPieceHeader read) { read_header_ = std::move(read); }

    // The rest is for the code in this folder.

    const Shape& shape() const { return shape_; }
    const ElementType& type() const { return type_; }
    const std::vector<PieceForm>& forms() const { return forms_; }
    int64_t size() const { return std::ssize(records_); }
    // As it was added.
    Piece piece(int64_t number) const;
    // The position of its first element within the array, in C order.
    int64_t corner(int64_t number) const { return records_[number].corner; }
    PieceFile file(size_t number) const { return files_.at(number); }
    bool has_headers() const { return read_header_ != nullptr; }
    void read_header(const File& file, Piece& piece) const;
    Shape strides_of(const Piece& piece) const;
    // From its first element to the end of its last, after any decoding.
    int64_t span_of(const Piece& piece) const;

    // Along each axis, the most that a piece covers of the array.
    const Shape& longest() const { return longest_; }
    bool has_encoded() const;
    // What a thread holds to decode a piece; 0 if none is encoded.
    int64_t decoding_bytes() const;
    int64_t most_decoded_bytes() const { return most_decoded_; }
    int64_t held_bytes() const;

private:
    // What pieces have in common, but for their places.
    struct Outline {
        size_t form = 0;
        Shape shape;
        Shape lead; // how far it begins before the array does
    };
    struct Record {
        int64_t corner = 0;
        int64_t offset = 0;
        int64_t size = 0;
        uint32_t outline = 0;
        uint32_t file = 0;
    };

    void note_outline(const Piece& piece);

    Shape shape_;
    ElementType type_;
    std::vector<PieceForm> forms_;
    std::vector<PieceFile> files_;
    std::vector<Outline> outlines_;
    std::map<std::tuple<size_t, Shape, Shape>, uint32_t> outline_numbers_;
    std::vector<Record> records_;
    ReadPieceHeader read_header_;
    Shape longest_;
    int64_t most_decoded_ = 0;
    int64_t most_stored_ = 0;
};

} // namespace dicer
