#pragma once

#include "formats/tiff/raw_directory.h"

#include <set>

namespace dicer::tiff {

// Each strip or tile, as the directory lists them.
std::vector<ByteRange> listed_striles(const File& file, const TiffHeader& header,
                                      const RawDirectory& directory);

// An editor writes a directory or a text anew and leaves the old one where it was. Takes those from
// the ledger, as notes, unless they lead to pixels that it still holds. `text_ends` are the ends
// of the texts that are in use.
void subtract_edit_leftovers(const File& file, const TiffHeader& header,
                             const std::set<int64_t>& text_ends, ByteLedger& ledger,
                             Inventory& inventory);

// tifffile writes each later directory with a copy of the first one's values after it, and points
// to the first all the same.
void subtract_repeated_values(const File& file, const RawDirectory& directory, ByteLedger& ledger);

} // namespace dicer::tiff
