#include "core/dataset/flat/flat_inventory.h"

#include <algorithm>

namespace dicer {
namespace {

const Json& kept_header(const Description& description) {
    static const Json none;
    return description.metadata ? member(*description.metadata, "header_hex") : none;
}

// There may be more rows than a ledger should hold.
void check_row_padding(const FlatHeader& header, const File& file, Inventory& inventory) {
    const ArrayInfo& info = header.description.info;
    const int64_t row_bytes = info.shape.back() * info.type.bytes;
    const int64_t pitch = header.layout.strides[info.rank() - 2];
    const int64_t rows = info.bytes() / row_bytes;
    const int64_t batch = std::max<int64_t>(1, MiB / pitch);
    for (int64_t first = 0; first < rows; first += batch) {
        const int64_t start = header.layout.offset + first * pitch;
        const std::string bytes = bytes_in(file, {start, std::min(batch, rows - first) * pitch});
        for (int64_t at = row_bytes; at < std::ssize(bytes); at += pitch) {
            if (std::string_view(bytes).substr(at, pitch - row_bytes).find_first_not_of('\0') !=
                std::string::npos) {
                inventory.add_data("the bytes between rows, as in the " +
                                   range_text(file, {start + at, pitch - row_bytes}));
                return;
            }
        }
    }
}

} // namespace

void note_kept_header(const Description& description, const std::string& name,
                      Inventory& inventory) {
    if (const Json& kept = kept_header(description);
        !kept.is_null() && !inventory.held.has(0, {"header_hex"}, kept)) {
        inventory.add_note("the header of " + name);
    }
}

void take_flat_inventory(const FlatHeader& header, const File& file, Inventory& inventory) {
    const ArrayInfo& info = header.description.info;
    const Layout& layout = header.layout;
    ByteLedger ledger(file);
    const Json& kept = kept_header(header.description);
    if (header.prefix == Prefix::metadata) {
        note_kept_header(header.description, file.name(), inventory);
    }
    if (header.prefix == Prefix::skipped ? inventory.held.has(0, {"header_hex"}, kept)
                                         : header.prefix != Prefix::unknown) {
        ledger.subtract({0, layout.offset});
    }
    const int64_t spread = info.bytes() == 0 ? 0 : info.shape[0] * layout.strides[0];
    ledger.subtract({layout.offset, std::max(spread, info.bytes())});
    if (spread > info.bytes()) {
        check_row_padding(header, file, inventory);
    }
    // `check_length` has reported what follows the array.
    ledger.subtract(
        {layout.offset + info.bytes(), header.description.not_covered.empty() ? 0 : file.size()});
    ledger.report(inventory);
}

} // namespace dicer
