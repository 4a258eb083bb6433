#include "formats/n5/n5_tree.h"

#include "core/array/text.h"
#include "core/dataset/meaning.h"
#include "formats/n5/n5_calibration.h"

#include <algorithm>

namespace dicer::n5 {
namespace {

constexpr int max_group_depth = 16;

struct Folder {
    std::string path;
    Json attributes;
};

Folder folder_at(const Store& store, const std::string& path) {
    return {path, read_attributes(store, path)};
}

// Each is smaller than the last. Datasets of such names that are not are images of their own.
std::vector<Folder> levels_in(const Store& store, const std::string& group) {
    std::vector<Folder> levels;
    while (levels.size() < max_levels) {
        Folder level = folder_at(store, join_keys(group, fmt::format("s{}", levels.size())));
        if (!is_dataset(level.attributes)) {
            break;
        }
        if (!levels.empty()) {
            const Json& own = level.attributes.at("dimensions");
            const Json& last = levels.back().attributes.at("dimensions");
            if (own == last || !std::ranges::equal(own, last, std::less_equal{})) {
                break;
            }
        }
        levels.push_back(std::move(level));
    }
    return levels;
}

Entry entry_for(const std::string& path, const Json& attributes) {
    const Json& type = member(attributes, "dataType");
    return {.id = path,
            .name = Path(path).filename(),
            .role = type == "string" || type == "object" ? Role::note : Role::image};
}

void list_folder(const Store& store, const std::string& path, int depth,
                 std::vector<Entry>& entries) {
    if (const Json attributes = read_attributes(store, path); is_dataset(attributes)) {
        entries.push_back(entry_for(path, attributes));
        return;
    }
    const std::vector<Folder> levels = levels_in(store, path);
    if (!levels.empty()) {
        entries.push_back(entry_for(path, levels[0].attributes));
    }
    for (const std::string& name : store.folders(path)) {
        const std::string child = join_keys(path, name);
        if (depth < max_group_depth && !name.starts_with('.') &&
            std::ranges::count(levels, child, &Folder::path) == 0) {
            list_folder(store, child, depth + 1, entries);
        }
    }
}

std::string key_within(const std::string& id) {
    std::string key;
    for (const Path& part : Path(id).relative_path()) {
        if (part == "..") {
            fail("the path '{}' leads out of the store", id);
        }
        key = join_keys(key, part == "." ? "" : part.string());
    }
    return key;
}

// The nearest first.
std::vector<Folder> groups_above(const Store& store, Path path) {
    std::vector<Folder> groups;
    while (path.has_relative_path()) {
        path = path.parent_path();
        groups.push_back(folder_at(store, path));
    }
    return groups;
}

Json less_structure(const Json& attributes) {
    Json rest;
    for (const auto& [name, value] : attributes.items()) {
        if (!is_structure(name, attributes)) {
            rest[name] = value;
        }
    }
    return rest;
}

void describe(N5Image& image, const Folder& dataset, const std::vector<Folder>& levels) {
    std::vector<Folder> others = groups_above(*image.array.store, dataset.path);
    Lineage lineage{.attributes = {dataset.attributes}, .name = Path(dataset.path).filename()};
    std::ranges::transform(others, std::back_inserter(lineage.attributes), &Folder::attributes);
    read_calibration(lineage, image.array.info);

    Description& description = image.description;
    description.info = image.array.info;
    description.chunk = image.array.block;
    description.codec = image.array.codec;
    add_intensity_scaling(description, scaling_attributes(dataset.attributes));
    keep_metadata(description, "attributes", less_structure(dataset.attributes));
    std::ranges::copy_if(levels, std::back_inserter(others),
                         [&](const Folder& level) { return level.path != dataset.path; });
    Json kept;
    for (const Folder& other : others) {
        if (Json rest = less_structure(other.attributes); !rest.empty()) {
            kept["/" + other.path] = std::move(rest);
        }
    }
    keep_metadata(description, "group_attributes", kept);
}

} // namespace

std::vector<Entry> list_entries(const Store& store) {
    std::vector<Entry> entries;
    list_folder(store, "", 0, entries);
    return entries;
}

std::optional<N5Image> read_image(const std::shared_ptr<const Store>& store, const std::string& id,
                                  size_t level) {
    Folder named = folder_at(*store, key_within(id));
    // The full level stands for its image.
    if (const Path path = named.path; is_dataset(named.attributes) && path.filename() == "s0") {
        named = folder_at(*store, path.parent_path());
    }
    const bool is_group = !is_dataset(named.attributes);
    const std::vector<Folder> levels =
        is_group ? levels_in(*store, named.path) : std::vector{named};
    if (levels.empty()) {
        return std::nullopt;
    }
    require_level(level, levels.size());
    N5Image image{.description = {.format = "n5", .entry = named.path}};
    for (const Folder& each : levels) {
        image.levels.push_back(parse_dataset(store, each.path, each.attributes));
        if (is_group) {
            image.description.levels.push_back(image.levels.back().info.shape);
        }
    }
    image.array = image.levels[level];
    describe(image, levels[level], levels);
    return image;
}

} // namespace dicer::n5
