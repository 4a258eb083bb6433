// The rest in a store: a group beside the pixels, with two arrays of bytes.
#pragma once

#include "core/dataset/container.h"
#include "formats/zarr/zarr_tree.h"

namespace dicer::zarr {

// No array of a source gets a name that starts with a dot.
inline constexpr const char* rest_folder = ".dicer-rest";

// So that a root shows it if its rest is lost.
void mark_as_having_rest(Json& root);

std::unique_ptr<RestWriter> rest_writer(std::shared_ptr<const Store> store, int version);
// Gives the container its store's rest, if there is one.
void offer_rest(Container& container, const ZarrTree& tree);

} // namespace dicer::zarr
