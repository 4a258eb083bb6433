#include "formats/derived.h"
#include "formats/store/files.h"
#include "formats/zarr/zarr_format.h"
#include "formats/zarr/zarr_plain.h"
#include "formats/zarr/zarr_source.h"

namespace dicer {
namespace {

// A lost chunk file would otherwise read as fill, in silence.
const ZarrArray& complete(const ZarrArray& array) {
    if (const auto faults = audit_files(array); !faults.empty()) {
        damaged("{}", faults[0]);
    }
    return array;
}

Dataset image_dataset(const ZarrImage& image) {
    const ZarrArray& array = image.levels[image.level];
    return {image.description, [array] { return zarr_source_by_rows(complete(array)); },
            [array] { return zarr_plain(complete(array)); },
            [image] { return zarr_stored(image); }};
}

} // namespace

// The groups above an array that is named need no metadata.
bool is_zarr(const Probe& probe) {
    const auto has_node = [](const Path& folder) {
        return is_file(entry_of(folder, "zarr.json")) || is_file(entry_of(folder, ".zarray")) ||
               is_file(entry_of(folder, ".zgroup"));
    };
    return probe.head.empty()
               ? has_node(probe.path) ||
                     (!probe.array.empty() &&
                      has_node(entry_of(probe.path, Path(probe.array).relative_path())))
               : probe.head.starts_with("PK\3\4");
}

Dataset open_zarr(const Path& path, const OpenOptions& options) {
    const ZarrImage image = read_zarr_image(
        presence(path) == Presence::folder ? store_at(path) : zip_store(path, options.spill_folder),
        options);
    if (image.union_members.empty()) {
        return image_dataset(image);
    }
    const ZarrArray& tags = image.levels[0];
    const std::string group = Path(tags.path).parent_path();
    return union_group(tags.store->name(tags.path), image_dataset(image), image.union_members,
                       [&](const std::string& name) {
                           const ZarrArray array =
                               read_zarr_array(tags.store, join_keys(group, name));
                           return image_dataset({{.info = array.info}, {array}});
                       });
}

} // namespace dicer
