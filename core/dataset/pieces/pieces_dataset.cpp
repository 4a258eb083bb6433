#include "core/dataset/pieces/pieces_dataset.h"

#include "core/dataset/pieces/piece_coverage.h"
#include "core/dataset/pieces/piece_source.h"
#include "core/dataset/pieces/plain_pieces.h"

#include <algorithm>

namespace dicer {

Dataset pieces_dataset(Description description, const std::shared_ptr<const PieceTable>& pieces,
                       const Resources& resources) {
    const ArrayInfo info = description.info;
    const int64_t spare_memory = std::min(resources.memory / 8, 256 * MiB);
    return {.description = std::move(description),
            .source = [=] { return piece_source(info, pieces, spare_memory); },
            .plain = [=] { return plain_pieces(info, pieces); },
            .storage = [pieces](const VisitRange& visit) { visit_stored_pieces(*pieces, visit); }};
}

} // namespace dicer
