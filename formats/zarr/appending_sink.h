#pragma once

#include "formats/zarr/zarr_array.h"
#include "formats/zarr/zarr_sink.h"

#include <memory>
#include <vector>

namespace dicer::zarr {

// Makes `node` of these stored levels, of which so many frames are kept. Their metadata gets the
// new shape and digest, and keeps all else.
std::unique_ptr<Sink> appending_sink(const WorkingPlace& place, ZarrNode node,
                                     std::vector<ZarrArray> levels, int64_t kept);

} // namespace dicer::zarr
