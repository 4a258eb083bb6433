#include "core/vault/original.h"

#include "core/array/text.h"
#include "core/dataset/opening.h"
#include "core/dataset/plate/source_plate.h"
#include "core/dataset/series/series.h"
#include "core/vault/stored_digest.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

// Some formats part their positions only for a plate, and must not if none comes of it.
Container open_original_file(const Path& path, bool takes_plate, const Context& context) {
    Container container = open_file(path, {.as_plate = takes_plate}, context);
    if (takes_plate && names_any_well(container) && !has_wells(container)) {
        return open_file(path, {}, context);
    }
    return container;
}

Container open_original_container(const Path& tree, const OriginalName& name,
                                  const Context& context) {
    if (!name.source.empty() && !name.is_series) {
        return open_original_file(tree / name.source, name.takes_plate, context);
    }
    std::vector<std::string> paths;
    for (const std::string& file : name.files) {
        paths.push_back(tree / file);
    }
    std::ranges::sort(paths, naturally_before);
    if (name.is_series) {
        NamePattern pattern = parse_name_pattern(name.source);
        pattern.literals[0].insert(0, (tree / "").string());
        return open_series_of(tree / name.source, pattern, std::move(paths),
                              {.as_plate = name.takes_plate && names_wells(pattern)}, context);
    }
    const Format* format = paths.empty() ? nullptr : format_of(*context.formats, paths[0], false);
    if (format == nullptr || format->open_together == nullptr) {
        damaged("the files are no longer of a kind that is opened together");
    }
    return format->open_together(paths[0], paths, {}, context.resources);
}

// Smaller copies of an image, and a lone image's coordinates, stay in the rest.
void drop_lesser_arrays(Container& container) {
    const auto main_arrays = std::ranges::count_if(
        container.entries, [](const Entry& entry) { return entry.is_array() && !entry.is_copy(); });
    std::erase_if(container.entries, [&](const Entry& entry) {
        return (entry.is_copy() && main_arrays > 0) ||
               (entry.role == Role::coordinates && main_arrays == 1);
    });
}

bool is_store_with_files(const Path& folder, const FormatTable& formats) {
    try {
        return format_of(formats, folder, true) != nullptr &&
               std::any_of(std::filesystem::directory_iterator(folder), {}, [](const auto& entry) {
                   return entry.is_regular_file() && !is_vault_litter(entry.path());
               });
    } catch (const std::exception&) {
        return false; // the walks report what cannot be read
    }
}

} // namespace

bool is_part_of_store(const Path& tree, std::string_view folder, const FormatTable& formats) {
    while (!is_store_with_files(tree / folder, formats)) {
        if (folder.empty()) {
            return false;
        }
        folder = folder_part(folder);
    }
    return true;
}

OpenedOriginal open_original(const Path& tree, const OriginalName& name, const Context& context) {
    // Not in the initialiser: if this throws there, GCC 12 destroys the request twice.
    OpenedOriginal original;
    original.container = open_original_container(tree, name, context);
    Container& container = original.container;
    drop_lesser_arrays(container);
    const std::vector<Entry> arrays = arrays_in(container);
    SourceRequest& request = original.request;
    request.name = name.source.empty() ? container.name : (tree / name.source).string();
    request.takes_all_arrays = arrays.size() > 1;
    request.open.as_plate = name.takes_plate && (container.is_plate || has_wells(container));
    if (arrays.size() == 1 && !request.open.as_plate &&
        std::exchange(container.needs_choice, false)) {
        request.open.array = arrays[0].id;
    }
    return original;
}

} // namespace dicer
