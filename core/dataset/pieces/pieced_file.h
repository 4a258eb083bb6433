// For a format whose file is a list of images, each in pieces.
#pragma once

#include "core/dataset/byte_ledger.h"
#include "core/dataset/entry.h"
#include "core/dataset/pieces/piece_table.h"

#include <functional>
#include <memory>
#include <vector>

namespace dicer {

struct PiecedImage {
    Description description;
    std::shared_ptr<const PieceTable> pieces;
};

// All that is needed of such a file, by the converter and by `verify`.
struct PiecedFile {
    std::shared_ptr<const File> file;
    Description common; // its format and metadata, and what is said of the whole file
    std::vector<Entry> entries;
    std::function<PiecedImage(size_t index)> read_image;
    // Subtracts all that it knows, but for the pixels of the compared images, which are gone.
    std::function<void(const std::vector<size_t>& compared, ByteLedger&, Inventory&)> account;
    int64_t held_bytes = 0;
};

void take_pieced_inventory(const PiecedFile& pieced, const std::vector<size_t>& compared,
                           Inventory& inventory);

} // namespace dicer
