#include "formats/n5/n5_inventory.h"

#include "core/array/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace dicer::n5 {
namespace {

struct Compared {
    size_t number = 0; // of its image, among those that were compared
    Shape grid;        // of its blocks, the fastest axis first
};

bool names_block(const Path& key, const Shape& grid) {
    return std::ranges::equal(key, grid, [](const Path& part, int64_t count) {
        const int64_t index = to_number<int64_t>(part.string()).value_or(-1);
        return index >= 0 && index < count && std::to_string(index) == part;
    });
}

void check_attributes(const Store& store, const std::string& folder, size_t array,
                      Inventory& inventory) {
    const Json attributes = read_attributes(store, folder);
    for (const auto& [name, value] : attributes.items()) {
        const bool is_compared = array != HeldMetadata::any_array;
        if (!is_structure(name, attributes) &&
            !(is_compared && inventory.held.has(array, {"attributes", name}, value)) &&
            !inventory.held.has(array, {"group_attributes", "/" + folder, name}, value)) {
            inventory.add_note(fmt::format("the attribute {} of {}", name, store.name(folder)));
        }
    }
}

} // namespace

void take_n5_inventory(const std::shared_ptr<const Store>& store, const std::vector<Entry>& entries,
                       const std::vector<std::string>& ids, Inventory& inventory) {
    std::map<Path, Compared> compared;
    for (size_t n = 0; n < ids.size(); ++n) {
        const N5Image image = read_image(store, ids[n], 0).value();
        for (const N5Array& level : image.levels) {
            const Shape grid = grid_shape(level.info.shape, level.block);
            compared[level.path] = {.number = n, .grid = {grid.rbegin(), grid.rend()}};
        }
    }
    const std::set taken(ids.begin(), ids.end());
    std::set<Path> reported;
    for (const Entry& entry : entries) {
        if (!taken.contains(entry.id)) {
            reported.insert(entry.id);
        }
    }
    const auto visit = [&](const std::string& key) {
        const Path path = key;
        for (Path above = path; above.has_relative_path();) {
            above = above.parent_path();
            const auto dataset = compared.find(above);
            if (reported.contains(above) ||
                (dataset != compared.end() &&
                 names_block(above.empty() ? path : path.lexically_relative(above),
                             dataset->second.grid))) {
                return;
            }
        }
        if (path.filename() != attributes_file) {
            inventory.add_stray(store->name(key));
            return;
        }
        const auto owner = compared.find(path.parent_path());
        check_attributes(*store, path.parent_path(),
                         owner == compared.end() ? HeldMetadata::any_array : owner->second.number,
                         inventory);
    };
    if (!store->list(visit)) {
        inventory.add_note(
            fmt::format("whatever else is at {}, which cannot be listed", store->name("")));
    }
}

} // namespace dicer::n5
