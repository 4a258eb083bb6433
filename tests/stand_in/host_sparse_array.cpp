#include "core/array/error.h"
#include "tests/stand_in/stand_in.h"

#include <algorithm>
#include <map>

namespace dicer::test {
namespace {

using gpu::Extent3;

// Its tiles are not the standard ones, so that a test can tell who answered.
class HostSparseArray : public gpu::SparseArray {
public:
    HostSparseArray(int64_t element_bytes, const Extent3& size, int levels, bool reports_no_depth)
        : size_(size), tile_(size.depth == 0 ? Extent3{256 / element_bytes, 128, 1}
                                             : Extent3{64 / element_bytes, 32, 16}),
          levels_(levels), reports_no_depth_(reports_no_depth) {}

    void query(gpu::SparseProperties& properties) override {
        properties.tile.width = tile_.width;
        properties.tile.height = tile_.height;
        if (!reports_no_depth_) {
            properties.tile.depth = tile_.depth;
        }
        for (int level = levels_; level-- > 1;) {
            if (size_.width >> level < tile_.width || size_.height >> level < tile_.height) {
                properties.miptail_first_level = level;
                properties.miptail_bytes = 32 * KiB;
            }
        }
    }

    void map(const Extent3& corner, const Extent3& tile) override {
        if (tile != tile_ ||
            corner.width % tile.width + corner.height % tile.height + corner.depth % tile.depth !=
                0 ||
            corner.width + tile.width > size_.width || corner.height + tile.height > size_.height ||
            corner.depth + tile.depth > std::max<int64_t>(1, size_.depth)) {
            fail("the GPU failed to map a tile: it is not aligned within the array");
        }
        tiles_[key(corner)];
    }

    void write(const Extent3& corner, const Extent3& /*tile*/, ConstBytes elements) override {
        tiles_.at(key(corner)).assign(elements.begin(), elements.end());
    }

    void read(const Extent3& corner, const Extent3& /*tile*/, Bytes elements) override {
        std::ranges::copy(tiles_.at(key(corner)), elements.begin());
    }

private:
    static Shape key(const Extent3& corner) { return {corner.depth, corner.height, corner.width}; }

    Extent3 size_;
    Extent3 tile_;
    int levels_;
    bool reports_no_depth_;
    std::map<Shape, std::vector<std::byte>> tiles_;
};

} // namespace

std::unique_ptr<gpu::SparseArray> host_sparse_array(int64_t element_bytes, const Extent3& size,
                                                    int levels, bool reports_no_depth) {
    return std::make_unique<HostSparseArray>(element_bytes, size, levels, reports_no_depth);
}

} // namespace dicer::test
