#pragma once

#include "formats/zarr/zarr_sink.h"

namespace dicer {

ZarrNode array_node(const OutputRequest& request);
ZarrNode image_node(const OutputRequest& request);
Output zarr_output(const ZarrNode& node);

// The same output in one zip file: it is written as a folder, and `is_last` to finish packs that.
Output zipped_output(ZarrNode node, bool is_last);

} // namespace dicer
