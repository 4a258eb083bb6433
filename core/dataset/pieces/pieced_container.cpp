#include "core/dataset/pieces/pieced_container.h"

#include "core/dataset/pieces/pieces_dataset.h"

#include <algorithm>
#include <map>
#include <utility>

namespace dicer {

Container pieced_container(const Path& path, PiecedFile pieced, const OpenOptions& options,
                           const Resources& resources) {
    const auto shared = std::make_shared<const PiecedFile>(std::move(pieced));
    const std::vector<Entry>& entries = shared->entries;
    const auto indices = std::make_shared<std::map<std::string, size_t>>();
    for (size_t n = 0; n < entries.size(); ++n) {
        indices->emplace(entries[n].id, n);
    }
    if (entries.size() == 1) {
        indices->emplace("", 0);
    }
    const auto open = [=](const std::string& id, size_t level) -> std::optional<Dataset> {
        const auto found = indices->find(id);
        if (found == indices->end()) {
            return std::nullopt;
        }
        require_level(level, 1);
        PiecedImage image = shared->read_image(found->second);
        image.description.format = shared->common.format;
        image.description.entry = shared->entries[found->second].id;
        image.description.files = {path};
        image.description.shared_metadata = shared->common.metadata;
        return pieces_dataset(std::move(image.description), image.pieces, resources);
    };
    const auto take_inventory = [=](const std::vector<std::string>& ids, Inventory& inventory) {
        std::vector<size_t> compared(ids.size());
        std::ranges::transform(ids, compared.begin(),
                               [&](const std::string& id) { return indices->at(id); });
        take_pieced_inventory(*shared, compared, inventory);
    };
    constexpr int64_t bytes_per_entry = KiB;
    return {.name = path,
            .format = shared->common.format,
            .entries = entries,
            .needs_choice = entries.size() > 1 && options.array.empty(),
            .open = open,
            .take_inventory = take_inventory,
            .not_covered = shared->common.not_covered,
            .uncertain = shared->common.uncertain,
            .notices = shared->common.notices,
            .held_bytes = shared->held_bytes + std::ssize(entries) * bytes_per_entry};
}

} // namespace dicer
