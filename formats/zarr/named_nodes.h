// What a store's metadata says is in it, for one that cannot be listed.
#pragma once

#include "core/dataset/json.h"
#include "core/store/store.h"

#include <string>
#include <vector>

namespace dicer::zarr {

// The paths of the nodes that a group names, or has in the usual places: label images, tables, the
// images of a series, and all of its consolidated metadata. Parents come before their children.
std::vector<std::string> named_below(const Store& store, const std::string& group,
                                     const Json& node);

} // namespace dicer::zarr
