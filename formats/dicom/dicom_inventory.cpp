#include "formats/dicom/dicom_inventory.h"

#include "core/dataset/pieces/piece_coverage.h"

#include <map>
#include <vector>

namespace dicer::dicom {

void take_dicom_inventory(const Series& series, const DicomImage& image, const Path& spill_folder,
                          Inventory& inventory) {
    std::map<const DataSet*, std::vector<ByteRange>> compared;
    visit_pixel_ranges(*image.pieces, inventory, [&](size_t file, ByteRange range) {
        compared[series[file].get()].push_back(range);
    });
    for (const Frame& frame : image.frames) {
        if (frame.set->deflated_from) { // ranges within a copy are not visited
            compared[frame.set].push_back(frame.bytes);
        }
    }
    const std::string others =
        series.size() == 1 ? "" : fmt::format(" and {} more files", series.size() - 1);
    inventory.add_note(
        fmt::format("the tags that dicer does not keep, the patient's among them, of {}{}",
                    series[0]->name, others));

    for (const std::shared_ptr<const DataSet>& set : series) {
        for (const std::string& what : set->other_data) {
            inventory.add_data(fmt::format("{}, in {}", what, set->name));
        }
        if (pixel_format_of(*set).low_bit > 0) {
            inventory.add_data("the bits below those that the pixels are said to use, in " +
                               set->name);
        }
        const std::shared_ptr<const File> file = contents_of(*set, spill_folder);
        const ByteRange pixels = set->pixels->range;
        ByteLedger ledger(*file);
        ledger.subtract({0, pixels.offset});
        ledger.subtract({pixels.end(), set->parsed_bytes - pixels.end()});
        for (const ByteRange& range : compared[set.get()]) {
            ledger.subtract(range);
            if (range.end() + 1 == pixels.end() && pixels.size % 2 == 0) {
                ledger.subtract({range.end(), 1}); // which makes the length even
            }
        }
        ledger.report(inventory);
    }
}

} // namespace dicer::dicom
