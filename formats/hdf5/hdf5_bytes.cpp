#include "formats/hdf5/hdf5_bytes.h"

#include "core/store/files.h"
#include "formats/hdf5/hdf5_links.h"
#include "formats/hdf5/linked_files.h"

#include <algorithm>

namespace dicer::hdf5 {

void check_outer_bytes(const H5Id& file, Inventory& inventory) {
    const File bytes = open_input_file(file_of(file));
    hsize_t user_block = 0;
    haddr_t end = 0;
    h5_checked(H5Pget_userblock(H5Id(H5Fget_create_plist(file), "its header"), &user_block),
               "its header");
    const auto start = static_cast<int64_t>(user_block);
    ByteLedger ledger(bytes);
    // The end is the superblock's own, as the library does not tell that of a file which it only
    // reads.
    const std::string superblock =
        bytes_in(bytes, {start, std::min<int64_t>(64, bytes.size() - start)});
    const auto version = static_cast<unsigned char>(superblock.at(8));
    const size_t width = std::min<size_t>(
        sizeof(end), static_cast<unsigned char>(superblock.at(version < 2 ? 13 : 9)));
    const size_t addresses = version < 2 ? 24 + 4 * size_t{version} : 12;
    haddr_t base = 0;
    superblock.copy(reinterpret_cast<char*>(&base), width, addresses);
    superblock.copy(reinterpret_cast<char*>(&end), width, addresses + 2 * width);
    ledger.subtract({start, static_cast<int64_t>(end - base)});
    // MATLAB and others put a line of text there.
    if (const ByteRange used = without_zeros(bytes, {0, start});
        used.size > 0 && used.size <= 4 * KiB) {
        const std::string text = bytes_in(bytes, {used.offset, std::min<int64_t>(used.size, 32)});
        if (std::ranges::all_of(text, [](unsigned char c) {
                return std::isprint(c) != 0 || std::isspace(c) != 0;
            })) {
            inventory.add_note("the user block of " + bytes.name());
            ledger.subtract(used);
        }
    }
    ledger.report(inventory);
}

void ExternalStorage::add(const H5Id& dataset) {
    for (const ExternalPiece& piece : external_pieces(dataset)) {
        if (is_file(piece.path)) {
            used_[piece.path].push_back({piece.offset, piece.bytes});
        }
    }
}

void ExternalStorage::check(Inventory& inventory) const {
    for (const auto& [path, ranges] : used_) {
        const File file = open_input_file(path);
        ByteLedger ledger(file);
        for (const ByteRange& range : ranges) {
            ledger.subtract(range);
        }
        ledger.report(inventory);
    }
}

} // namespace dicer::hdf5
