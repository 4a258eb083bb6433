// The metadata that dicer writes.
#pragma once

#include "core/pipeline/target.h"
#include "formats/json.h"
#include "formats/zarr/contrast.h"

namespace dicer {

// With an empty record under attributes.dicer, but for its version.
Json array_json(const ArrayInfo& info, const Grid& grid, const Codec& codec, const Value& fill);

// The group of an OME-Zarr 0.5 image. `contrasts` has one entry for each channel, or none.
Json image_json(const ArrayInfo& info, const Pyramid& pyramid,
                const std::vector<Contrast>& contrasts, bool is_labels);

Json union_json(const ElementType& type);

} // namespace dicer
