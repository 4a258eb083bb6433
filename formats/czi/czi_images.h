// Sorts a file's subblocks into images, and their pyramids' levels.
#pragma once

#include "formats/czi/czi_directory.h"

#include <array>
#include <vector>

namespace dicer::czi {

// The coordinates that some subblocks cover.
struct Bounds {
    std::array<int64_t, dimension_letters.size()> first{};
    std::array<int64_t, dimension_letters.size()> extent{};
    std::vector<int32_t> channels; // an image may have only some, so its extent counts these

    // Along a dimension other than x and y.
    int64_t index_of(const Subblock& subblock, Dimension d) const;
};

struct Level {
    int64_t factor = 1;
    std::vector<uint32_t> subblocks;
};

// The subblocks of one scene that can form one array.
struct Image {
    // Their numbers in the directory. Where they overlap, the last one counts.
    std::vector<uint32_t> subblocks;
    std::vector<uint32_t> reduced; // of its pyramid
    Bounds bounds;
};

std::vector<Image> images_in(const Directory& directory);
// Of all of them.
Bounds common_bounds(const std::vector<Image>& images);

// The first is the image itself. A pyramid whose factors follow no rule is left out.
std::vector<Level> levels_of(const Directory& directory, const Image& image);

} // namespace dicer::czi
