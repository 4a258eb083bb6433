// The tiles of CUDA's sparse arrays.
#pragma once

#include "core/array/value.h"
#include "core/pipeline/source.h"
#include "core/system/resources.h"
#include "gpu/gpu.h"

namespace dicer::gpu {

struct TileGeometry {
    Extent3 tile;
    std::optional<SparseProperties> from_driver; // empty if it is the standard tile
    Shape chunk;                                 // the tile along the array's own axes
};

// Overwrites all of `properties`. A zero extent from the driver is an error.
void query_sparse(Gpu& gpu, int64_t element_bytes, const Extent3& size, int levels,
                  SparseProperties& properties);

// For the last three axes, or the last two if the one before them is t or c or has length 1. The
// driver is asked if there is a GPU with sparse arrays.
TileGeometry tile_geometry(Gpu* gpu, const ArrayInfo& info, int levels);

// With the sizes that CUDA gives to mip levels.
std::vector<Shape> mip_shapes(const ArrayInfo& info, int levels);

// Counts the tiles that are not all fill. With a GPU it also maps only those, copies them in, and
// then reads them back and compares.
int64_t occupied_tiles(const Source& source, const Value& fill, const TileGeometry& geometry,
                       Gpu* upload_to, const Resources& resources, Progress& progress);

} // namespace dicer::gpu
