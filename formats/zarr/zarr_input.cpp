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

} // namespace

// The groups above an array that is named need no metadata.
bool is_zarr(const Probe& probe) {
    const Path named = probe.path / Path(probe.array).relative_path();
    return probe.head.empty() && (exists(probe.path / "zarr.json") || exists(named / "zarr.json"));
}

Dataset open_zarr(const Path& path, const OpenOptions& options) {
    const auto image =
        std::make_shared<const ZarrImage>(read_zarr_image(directory_store(path), options));
    return {image->description,
            [image] { return zarr_source(complete(image->levels[image->level])); },
            [image] { return zarr_plain(complete(image->levels[image->level])); },
            [image] { return zarr_stored(*image); }};
}

} // namespace dicer
