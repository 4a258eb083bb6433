#include "core/dataset/pieces/piece_source.h"

#include "core/codec/decoder.h"
#include "core/dataset/pieces/decoded_pieces.h"
#include "core/dataset/pieces/piece_opener.h"
#include "core/dataset/pieces/piece_search.h"
#include "core/kernels/shuffle.h"
#include "core/pipeline/flat_io.h"

#include <algorithm>
#include <array>
#include <type_traits>

namespace dicer {
namespace {

// Of elements that are changed on their way, so that they stay in the cache meanwhile.
constexpr int64_t adjusted_band_bytes = 128 * KiB;

template <size_t sample_bytes> void reorder_samples(const Shape& order, Bytes pixels) {
    using Sample = std::array<std::byte, sample_bytes>;
    const std::span samples(reinterpret_cast<Sample*>(pixels.data()), pixels.size() / sample_bytes);
    if (order == Shape{2, 1, 0} || order == Shape{2, 1, 0, 3}) {
        for (size_t at = 0, step = order.size(); at < samples.size(); at += step) {
            const Sample blue = samples[at];
            samples[at] = samples[at + 2];
            samples[at + 2] = blue;
        }
        return;
    }
    std::vector<Sample> pixel(order.size());
    for (size_t at = 0; at < samples.size(); at += order.size()) {
        std::ranges::transform(order, pixel.begin(), [&](int64_t n) { return samples[at + n]; });
        std::ranges::copy(pixel, &samples[at]);
    }
}

// The shift down brings in the sign, if `Word` has one.
template <class Word> void keep_low_bits(int bits, Bytes words) {
    const int unused = 8 * static_cast<int>(sizeof(Word)) - bits;
    for (size_t at = 0; at < words.size(); at += sizeof(Word)) {
        const auto top = static_cast<Word>(load<std::make_unsigned_t<Word>>(&words[at]) << unused);
        store(&words[at], static_cast<Word>(top >> unused));
    }
}

template <class Word> void adjust_words(const PieceForm& form, Kind kind, Bytes elements) {
    if (!form.sample_order.empty()) {
        reorder_samples<sizeof(Word)>(form.sample_order, elements);
    }
    if (form.value_bits > 0 && kind == Kind::signed_integer) {
        keep_low_bits<std::make_signed_t<Word>>(form.value_bits, elements);
    } else if (form.value_bits > 0) {
        keep_low_bits<Word>(form.value_bits, elements);
    }
}

void adjust_elements(const PieceForm& form, const ElementType& type, Bytes elements) {
    swap_bytes(elements, form.big_endian ? word_bytes(type) : 1);
    switch (type.bytes) {
    case 1:
        return adjust_words<uint8_t>(form, type.kind, elements);
    case 2:
        return adjust_words<uint16_t>(form, type.kind, elements);
    case 4:
        return adjust_words<uint32_t>(form, type.kind, elements);
    case 8:
        return adjust_words<uint64_t>(form, type.kind, elements);
    default:
        if (!form.sample_order.empty()) {
            fail("colour samples of {} are not supported", type_name(type));
        }
    }
}

// What all readers of one array share.
struct SearchablePieces {
    explicit SearchablePieces(std::shared_ptr<const PieceTable> given)
        : table(std::move(given)), search(*table) {}

    std::shared_ptr<const PieceTable> table;
    PieceSearch search;
    std::unique_ptr<DecodedPieces> decoded; // null if each piece is wanted only once
};

class PieceReader : public Reader {
public:
    explicit PieceReader(std::shared_ptr<SearchablePieces> shared)
        : shared_(std::move(shared)), pieces_(*shared_->table), zero_(zero_value(pieces_.type())),
          opener_(pieces_), copier_(pieces_.type().bytes), flat_(pieces_.type()) {}

    void read(const Box& box, const View& out) override {
        if (!shared_->search.covers_all()) {
            fill_box(box.shape, out, zero_);
        }
        for (const int64_t number : shared_->search.meeting(box)) {
            const OpenPiece& piece = opener_.open(number);
            if (const Box part = intersection(piece.box, box); element_count(part.shape) > 0) {
                read_part(piece, part, out.from(part.origin, box.origin));
            }
        }
    }

private:
    void read_part(const OpenPiece& piece, const Box& part, const View& out) {
        const PieceForm& form = pieces_.forms()[piece.form];
        const Shape strides = pieces_.strides_of(piece);
        const DecodedPieces::Held decoded = decoded_bytes(piece, form);
        const auto read_stored = [&](const Box& box, const View& target) {
            if (form.is_encoded()) {
                const ConstView all{decoded.bytes.data(), strides};
                copier_.copy(box.shape, all.from(box.origin, piece.box.origin), target);
                return;
            }
            Box within = box;
            std::ranges::transform(box.origin, piece.box.origin, within.origin.begin(),
                                   std::minus{});
            flat_.read(reading_from(piece.input),
                       strided_layout(piece.box.shape, strides, piece.offset), false, within,
                       target);
        };
        if (form.big_endian || form.value_bits > 0 || !form.sample_order.empty()) {
            read_adjusted(form, strides, part, out, read_stored);
        } else {
            read_stored(part, out);
        }
    }

    DecodedPieces::Held decoded_bytes(const OpenPiece& piece, const PieceForm& form) {
        if (!form.is_encoded()) {
            return {};
        }
        const auto decode = [&] { return opener_.decoded(piece, decoder_, form.decode); };
        if (shared_->decoded) {
            return shared_->decoded->get(piece.number, decode);
        }
        return {.bytes = decode()};
    }

    template <class ReadStored>
    void read_adjusted(const PieceForm& form, const Shape& stored_strides, const Box& part,
                       const View& out, const ReadStored& read_stored) {
        const ElementType& type = pieces_.type();
        AxisOrder order = order_of(stored_strides);
        Box pixels = part;
        Shape unit(order.size(), 1);
        if (!form.sample_order.empty()) {
            pixels.origin.back() = 0;
            pixels.shape.back() = unit.back() = std::ssize(form.sample_order);
            std::erase(order, unit.size() - 1);
            order.push_back(unit.size() - 1);
        }
        const Shape shape = grown(unit, pixels.shape, order, adjusted_band_bytes / type.bytes);
        for (const Box& band : Tiling(pixels, shape, order, pixels.origin)) {
            const int64_t size = element_count(band.shape) * type.bytes;
            const Bytes elements = band_.reserve(std::max(size, adjusted_band_bytes)).first(size);
            const View view{elements.data(), packed_strides(band.shape, type.bytes, order)};
            read_stored(band, view);
            adjust_elements(form, type, elements);
            const Box wanted = intersection(band, part);
            copier_.copy(wanted.shape, view.read_only().from(wanted.origin, band.origin),
                         out.from(wanted.origin, part.origin));
        }
    }

    std::shared_ptr<SearchablePieces> shared_;
    const PieceTable& pieces_;
    Value zero_;
    PieceOpener opener_;
    Decoder decoder_;
    BoxCopier copier_;
    FlatReader flat_;
    Buffer band_;
};

// The axes that pieces do not span come first, and the others as the first piece nests them.
Shape nesting_strides(const PieceTable& pieces) {
    if (pieces.size() == 0) {
        return packed_strides(pieces.shape(), pieces.type().bytes);
    }
    Shape strides = pieces.strides_of(pieces.piece(0));
    for (size_t d = 0; d < strides.size(); ++d) {
        if (pieces.longest()[d] == 1) {
            strides[d] = max_array_bytes;
        }
    }
    return strides;
}

Access access_of(const PieceTable& pieces) {
    const Shape& shape = pieces.shape();
    Access access =
        flat_access(shape, pieces.type().bytes, strided_layout(shape, nesting_strides(pieces), 0));
    access.reader_bytes += adjusted_band_bytes + pieces.decoding_bytes();
    if (pieces.has_encoded()) {
        access.block = pieces.longest();
        access.seek_bytes = 0;
    } else if (std::ranges::any_of(pieces.forms(), [](const PieceForm& form) {
                   return !form.sample_order.empty();
               })) {
        access.block.back() = shape.back();
    }
    return access;
}

// A box of a tile's size meets four tiles of a mosaic. Larger boxes waste less, and so does keeping
// the last two rows of tiles.
void allow_for_mosaic(SearchablePieces& shared, Access& access, int64_t spare_memory) {
    constexpr int64_t most_block_bytes = 4 * MiB;
    const PieceTable& pieces = *shared.table;
    const int64_t piece_bytes = pieces.most_decoded_bytes();
    int64_t in_a_row = 0;
    for (size_t d = 0; d < access.block.size(); ++d) {
        if (!shared.search.is_irregular(d)) {
            continue;
        }
        in_a_row = ceil_div(pieces.shape()[d], pieces.longest()[d]) + 1;
        if (2 * element_count(access.block) * pieces.type().bytes <= most_block_bytes) {
            access.block[d] = std::min(2 * access.block[d], pieces.shape()[d]);
        }
    }
    constexpr int64_t most_held = 1024;
    const int64_t count =
        std::min({3 * in_a_row, spare_memory / piece_bytes, pieces.size(), most_held});
    if (count > 1) {
        shared.decoded = std::make_unique<DecodedPieces>(count);
        access.shared_bytes += count * piece_bytes;
        access.reader_bytes += piece_bytes;
    }
}

} // namespace

Source piece_source(ArrayInfo info, const std::shared_ptr<const PieceTable>& pieces,
                    int64_t spare_memory) {
    const auto shared = std::make_shared<SearchablePieces>(pieces);
    Access access = access_of(*pieces);
    access.shared_bytes = pieces->held_bytes() + shared->search.held_bytes();
    if (pieces->has_encoded()) {
        allow_for_mosaic(*shared, access, spare_memory);
    }
    return {.info = std::move(info),
            .access = std::move(access),
            .open = [shared](ElementKernels&) { return std::make_unique<PieceReader>(shared); }};
}

} // namespace dicer
