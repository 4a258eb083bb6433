#include "core/dataset/pieces/pieced_file.h"

#include "core/dataset/pieces/piece_coverage.h"

namespace dicer {

void take_pieced_inventory(const PiecedFile& pieced, const std::vector<size_t>& compared,
                           Inventory& inventory) {
    ByteLedger ledger(*pieced.file);
    for (const size_t index : compared) {
        subtract_pieces(*pieced.read_image(index).pieces, ledger, inventory);
    }
    pieced.account(compared, ledger, inventory);
    ledger.report(inventory);
}

} // namespace dicer
