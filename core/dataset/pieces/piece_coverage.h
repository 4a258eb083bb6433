// Which bytes of its files an array of pieces stands for.
#pragma once

#include "core/dataset/byte_ledger.h"
#include "core/dataset/pieces/piece_table.h"
#include "core/dataset/storage.h"

#include <functional>

namespace dicer {

// Visits the bytes of each piece, in the order of the pieces and without their headers. Lists, as
// data, what those bytes hold and the array does not: pixels under an overlap, masked bits, and
// anything but zeros between rows.
using VisitPixels = std::function<void(size_t file, ByteRange range)>;
void visit_pixel_ranges(const PieceTable& pieces, Inventory& inventory, const VisitPixels& visit);

// The same for pieces that all lie in the ledger's file.
void subtract_pieces(const PieceTable& pieces, ByteLedger& ledger, Inventory& inventory);

// Only the bytes that the array gives back.
void visit_stored_pieces(const PieceTable& pieces, const VisitRange& visit);

} // namespace dicer
