#include "core/dataset/pieces/piece_scout.h"

#include "core/dataset/pieces/piece_cells.h"
#include "core/dataset/pieces/piece_opener.h"
#include "core/store/files.h"
#include "core/system/once.h"
#include "core/system/scouts.h"
#include "core/verify/packed.h"

#include <algorithm>

namespace dicer {
namespace {

class PieceScout {
public:
    PieceScout(std::shared_ptr<const PieceTable> pieces, std::shared_ptr<const PieceCells> cells)
        : pieces_(std::move(pieces)), cells_(std::move(cells)), opener_(*pieces_) {}

    void announce(const Box& box, Wishes& wishes) {
        for (const int64_t number : cells_->meeting(box)) {
            if (wishes.is_for_indexes()) {
                announce_start(pieces_->piece(number), wishes);
            } else {
                announce_elements(opener_.open(number), box, wishes);
            }
        }
    }

private:
    // Its file, or the header that tells where its elements are.
    void announce_start(const Piece& piece, Wishes& wishes) const {
        const PieceFile file = pieces_->file(piece.file);
        if (!file.name.empty()) {
            wishes.object(FirstBytes().size, [&](int64_t) { return open_file_ahead(file.name); });
        } else if (pieces_->has_headers() && !file.is_copy) {
            wishes.range(file.open()->far(), piece.offset, 4 * KiB);
        }
    }

    void announce_elements(const OpenPiece& piece, const Box& box, Wishes& wishes) const {
        if (pieces_->forms()[piece.form].is_encoded()) {
            wishes.range(piece.input->far(), piece.offset, piece.size);
            return;
        }
        Box within = overlap(piece.box, box);
        std::ranges::transform(within.origin, piece.box.origin, within.origin.begin(),
                               std::minus{});
        wish_for_flat(piece.input->far(),
                      strided_layout(piece.box.shape, pieces_->strides_of(piece), piece.offset),
                      pieces_->type().bytes, within, wishes);
    }

    std::shared_ptr<const PieceTable> pieces_;
    std::shared_ptr<const PieceCells> cells_;
    PieceOpener opener_;
};

bool is_remote_file(const PieceFile& file) {
    return !file.is_copy && (file.name.empty() ? file.open()->far() != nullptr : is_url(file.name));
}

} // namespace

MakeScout piece_scout(const std::shared_ptr<const PieceTable>& pieces) {
    if (pieces->size() == 0 || !is_remote_file(pieces->file(pieces->piece(0).file))) {
        return nullptr;
    }
    return [pieces, cells = made_on_demand(
                        [pieces] { return std::make_shared<const PieceCells>(*pieces); })] {
        return [scout = std::make_shared<PieceScout>(pieces, cells())](
                   const Box& box, Wishes& wishes) { scout->announce(box, wishes); };
    };
}

} // namespace dicer
