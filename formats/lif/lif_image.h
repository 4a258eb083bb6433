// One image of a LIF file, or one tile of it, as an array.
#pragma once

#include "core/dataset/pieces/pieced_file.h"
#include "formats/lif/lif_project.h"

#include <memory>
#include <string>

namespace dicer::lif {

struct StoredTile {
    const ImageElement& image;
    int64_t tile = 0;
    ByteRange block; // empty if the file lacks it
    std::string name;
};

// Whether the block holds a whole plane of it. True if the image cannot be read at all.
bool has_any_plane(const StoredTile& stored);

// In the order t, c, z, y, x, after any other axes.
PiecedImage read_tile(const std::shared_ptr<const File>& file, const StoredTile& stored,
                      bool lenient);

} // namespace dicer::lif
