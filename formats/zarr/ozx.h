#pragma once

#include "core/system/file.h"

namespace dicer::zarr {

inline constexpr std::string_view ozx_comment =
    R"({"ome":{"version":"0.5","zipFile":{"centralDirectory":{"jsonFirst":true}}}})";

// Moves a finished OME-Zarr folder into one zip file, as OME's RFC 9 advises: always ZIP64, nothing
// compressed again, and the metadata first. libzip writes ZIP64 only where it must.
void pack_ozx(const Path& folder, const Path& archive, bool keeps_folder);

} // namespace dicer::zarr
