#include "core/dataset/flat/flat_inventory.h"

#include <algorithm>

namespace dicer {
namespace {

const Json& kept_header(const Description& description) {
    static const Json none;
    return description.metadata ? member(*description.metadata, "header_hex") : none;
}

// There may be more rows than a ledger should hold. Returns whether only zeros follow each.
bool check_rows(const File& file, int64_t offset, int64_t rows, int64_t row_bytes, int64_t pitch,
                int64_t padding, Inventory& inventory) {
    const int64_t batch = std::max<int64_t>(1, MiB / pitch);
    for (int64_t first = 0; first < rows; first += batch) {
        const int64_t start = offset + first * pitch;
        const std::string bytes = bytes_in(
            file, {start, (std::min(batch, rows - first) - 1) * pitch + row_bytes + padding});
        for (int64_t at = row_bytes; at < std::ssize(bytes); at += pitch) {
            if (std::string_view(bytes).substr(at, padding).find_first_not_of('\0') !=
                std::string::npos) {
                inventory.add_data("the bytes between rows, as in the " +
                                   range_text(file, {start + at, padding}));
                return false;
            }
        }
    }
    return true;
}

// The rows are evenly spaced within each frame, or throughout if a frame is no more than a row.
void check_row_padding(const FlatHeader& header, const File& file, int64_t spread,
                       Inventory& inventory) {
    const ArrayInfo& info = header.description.info;
    const Framing& framing = header.framing;
    const bool has_tall_frames = framing.bytes() > 0 && framing.rank > 1;
    const int64_t frames =
        has_tall_frames ? element_count({info.shape.begin(), info.shape.end() - framing.rank}) : 1;
    const int64_t row_bytes = info.shape.back() * info.type.bytes;
    const int64_t pitch = header.layout.strides[info.rank() - 2];
    const int64_t padding = pitch - row_bytes - (has_tall_frames ? 0 : framing.bytes());
    for (int64_t n = 0; n < frames; ++n) {
        if (!check_rows(file, header.layout.offset + n * (spread / frames),
                        info.bytes() / row_bytes / frames, row_bytes, pitch, padding, inventory)) {
            return;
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
    const Framing& framing = header.framing;
    const int64_t start = layout.offset - framing.header;
    ByteLedger ledger(file);
    const Json& kept = kept_header(header.description);
    if (header.prefix == Prefix::metadata) {
        note_kept_header(header.description, file.name(), inventory);
    }
    if (header.prefix == Prefix::skipped ? inventory.held.has(0, {"header_hex"}, kept)
                                         : header.prefix != Prefix::unknown) {
        ledger.subtract({0, start});
    }
    // The frames' headers and trailers are the description's margins, and are compared as such.
    const int64_t frames = element_count({info.shape.begin(), info.shape.end() - framing.rank});
    const int64_t spread = info.bytes() == 0
                               ? 0
                               : info.shape[0] * layout.strides[0] +
                                     (framing.rank == info.rank() ? framing.bytes() : 0);
    ledger.subtract({start, std::max(spread, info.bytes())});
    if (spread > info.bytes() + frames * framing.bytes()) {
        check_row_padding(header, file, spread, inventory);
    }
    // `check_length` has reported what follows the array.
    ledger.subtract(
        {layout.offset + info.bytes(), header.description.not_covered.empty() ? 0 : file.size()});
    ledger.report(inventory);
}

} // namespace dicer
