#include "formats/derived.h"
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
    return {image.description, [array] { return zarr_source(complete(array)); },
            [array] { return zarr_plain(complete(array)); },
            [image] { return zarr_stored(image); }};
}

} // namespace

// The groups above an array that is named need no metadata.
bool is_zarr(const Probe& probe) {
    const Path named = probe.path / Path(probe.array).relative_path();
    return probe.head.empty() && (exists(probe.path / "zarr.json") || exists(named / "zarr.json"));
}

Dataset open_zarr(const Path& path, const OpenOptions& options) {
    const ZarrImage image = read_zarr_image(directory_store(path), options);
    if (image.alternatives.empty()) {
        return image_dataset(image);
    }
    const ZarrArray& tags = image.levels[0];
    std::vector<Dataset> members;
    for (const ZarrArray& array : image.members) {
        const Dataset member = image_dataset({{.info = array.info}, {array}});
        members.push_back(array.info.rank() > tags.info.rank() ? folded(member) : member);
    }
    return union_dataset(image_dataset(image), tags.store->name(tags.path), members,
                         image.alternatives, image.description);
}

} // namespace dicer
