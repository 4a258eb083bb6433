#include "formats/n5/format.h"

#include "core/array/text.h"
#include "core/dataset/remote_chunks.h"
#include "core/store/files.h"
#include "formats/n5/n5_inventory.h"
#include "formats/n5/n5_plain.h"
#include "formats/n5/n5_source.h"

#include <algorithm>

namespace dicer::n5 {
namespace {

// Any folder may have a file of that name, so it counts only for what it says.
bool has_n5_attributes(const Store& store, const std::string& path) {
    try {
        const Json attributes = read_attributes(store, path);
        return attributes.contains("n5") || is_dataset(attributes);
    } catch (const SystemError&) {
        throw;
    } catch (const Error&) {
        return false;
    }
}

// A group needs no attributes, so the name of its store or a dataset within it may have to tell.
Confidence probe_n5(const Probe& probe) {
    if (!probe.is_folder || !probe.may_search) {
        return Confidence::none;
    }
    const auto store = store_at(probe.path);
    const Path named = Path(probe.array).relative_path();
    if (has_n5_attributes(*store, "") || has_n5_attributes(*store, "s0") ||
        (!named.empty() && has_n5_attributes(*store, named))) {
        return Confidence::marked;
    }
    const bool lies_in_store = std::ranges::any_of(bare_name(probe.path), [](const Path& part) {
        return lower_case(part.extension().string()) == ".n5";
    });
    return lies_in_store ? Confidence::likely : Confidence::none;
}

Container open_n5(const Path& path, const OpenOptions& options, const Resources& /*resources*/) {
    const auto store = store_at(path);
    Container container{.name = store->name(""), .format = "n5", .entries = list_entries(*store)};
    const std::vector<Entry> arrays = arrays_in(container);
    const std::string usual = arrays.size() == 1 ? arrays[0].id : "";
    container.needs_choice = options.array.empty() && arrays.size() > 1 && !arrays[0].id.empty();
    container.open = [store, usual, lenient = options.lenient](
                         const std::string& id, size_t level) -> std::optional<Dataset> {
        std::optional<N5Image> image = read_image(store, id.empty() ? usual : id, level);
        if (!image) {
            return std::nullopt;
        }
        image->array.store =
            doubting_refusals(store, block_keys(image->array), lenient, image->description);
        return Dataset{.description = image->description,
                       .source = [array = image->array] { return n5_source(array); },
                       .plain = [array = image->array] { return n5_plain(array); },
                       .storage = n5_storage(image->array)};
    };
    container.take_inventory = [store, entries = container.entries](
                                   const std::vector<std::string>& ids, Inventory& inventory) {
        take_n5_inventory(store, entries, ids, inventory);
    };
    return container;
}

} // namespace

Format table_row() { return {.title = "N5", .probe = probe_n5, .open = open_n5}; }

} // namespace dicer::n5
