#include "core/dataset/pieces/pieces_dataset.h"

#include "core/dataset/pieces/piece_coverage.h"
#include "core/dataset/pieces/piece_scout.h"
#include "core/dataset/pieces/piece_source.h"
#include "core/dataset/pieces/plain_pieces.h"
#include "core/pipeline/fetching_ahead.h"

#include <algorithm>

namespace dicer {

Dataset pieces_dataset(Description description, const std::shared_ptr<const PieceTable>& pieces,
                       const Resources& resources) {
    const ArrayInfo info = description.info;
    const int64_t spare_memory = std::min(resources.memory / 8, 256 * MiB);
    return {.description = std::move(description),
            .source =
                [=] {
                    return with_scout(piece_source(info, pieces, spare_memory),
                                      piece_scout(pieces));
                },
            .plain =
                [=] {
                    PlainArray array = plain_pieces(info, pieces);
                    array.scout = piece_scout(pieces);
                    return array;
                },
            .storage = [pieces](const VisitRange& visit) { visit_stored_pieces(*pieces, visit); }};
}

} // namespace dicer
