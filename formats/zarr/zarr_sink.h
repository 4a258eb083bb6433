#pragma once

#include "core/pipeline/target.h"
#include "core/system/file.h"

namespace dicer {

// What the root of the store is.
enum class ZarrRoot { array, image, label_image, union_group };

// The arrays of a union's group: its tags, and then each member that has a size.
std::vector<Field> group_fields(const ElementType& type);

std::unique_ptr<Sink> zarr_sink(const Path& root, ZarrRoot kind, const ArrayInfo& info,
                                const Target& target);

} // namespace dicer
