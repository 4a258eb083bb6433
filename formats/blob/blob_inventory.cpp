#include "formats/blob/blob_inventory.h"

#include "core/dataset/byte_ledger.h"
#include "core/store/files.h"
#include "formats/blob/blob_plain.h"

namespace dicer::blob {

void take_blob_inventory(const Path& path, const Blob& blob,
                         const std::shared_ptr<const File>& storage, Inventory& inventory) {
    const Path descriptor = descriptor_path(path);
    const Json found = parse_json(open_input_file(descriptor).head(max_metadata_bytes));
    const Json understood = parse_json(descriptor_text(blob, blob.storage));
    for (const auto& [key, value] : found.items()) {
        if (!understood.contains(key)) {
            inventory.add_note(fmt::format("the key {} of {}", key, descriptor.string()));
        }
    }
    if (blob.is_view) {
        return;
    }
    const ElementType& type = blob.info.type;
    ByteLedger ledger(*storage);
    for (const BlobLevel& level : blob.levels) {
        const int64_t slots = slot_count(level.layout, level.shape, type);
        ledger.subtract({level.offset, slots * slot_bytes(type)});
        ledger.subtract({level.selector_offset, is_union(type) ? slots : 0});
    }
    ledger.report(inventory);
    for (const std::string& fault : blob_stored(blob, storage).audit()) {
        inventory.add_data("what lies between the elements: " + fault);
    }
}

} // namespace dicer::blob
