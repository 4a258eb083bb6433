// Metadata that acquisition programs write after a TIFF's header, where no tag points to it.
#pragma once

#include "formats/tiff/raw_directory.h"

namespace dicer::tiff {

// Those of Micro-Manager and ScanImage. They hold no pixels, so they are listed as notes.
void subtract_acquisition_blocks(const File& file, const TiffHeader& header, ByteLedger& ledger,
                                 Inventory& inventory);

} // namespace dicer::tiff
