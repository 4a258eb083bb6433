// What the record keeps of an ND2 file, and the account of all that is not pixels.
#pragma once

#include "formats/nd2/nd2_document.h"

#include <vector>

namespace dicer::nd2 {

// Fills in the frames' times, and the metadata of the whole file.
void read_metadata(Nd2Document& document);

// `positions` are those whose pixels were compared.
void account_for_chunks(const Nd2Document& document, const std::vector<size_t>& positions,
                        ByteLedger& ledger, Inventory& inventory);

} // namespace dicer::nd2
