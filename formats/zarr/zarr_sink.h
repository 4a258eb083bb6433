#pragma once

#include "formats/output.h"

namespace dicer {

// One array, image or union within a store.
struct ZarrNode {
    enum class Kind { array, image, union_group };

    Kind kind = Kind::array;
    int version = 3;
    std::string path;
    std::string name; // of an image
    ArrayInfo info;
    Target target;
    Metadata metadata;
    // If set, follows the node's own metadata.
    std::function<void(const Store&)> on_finish;
};

std::unique_ptr<Sink> zarr_sink(const Site& site, const ZarrNode& node);

} // namespace dicer
