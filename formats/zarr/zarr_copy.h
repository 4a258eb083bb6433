// Which stored chunks each version of Zarr can describe, and how, for --codec copy.
#pragma once

#include "core/dataset/output.h"
#include "core/pipeline/copy/copying.h"

namespace dicer::zarr {

// Fails with the reason, and advises the other version if that would do.
LevelCopy fit_to_zarr(const ChunkForm& form, const OutputRequest& request, int version);

// The list of codecs, within any shard.
Json copied_codecs(const LevelCopy& copy, const ElementType& type);
// The fields of a .zarray that say how its chunks are stored.
Json copied_version2_fields(const LevelCopy& copy, const ElementType& type);

} // namespace dicer::zarr
