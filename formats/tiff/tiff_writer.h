// dicer lays a TIFF out itself, because libtiff takes one page at a time, on one thread. Here tiles
// of any page and level come in any order, and the directories and the header follow at the end.
#pragma once

#include "core/array/array_info.h"
#include "core/dataset/description.h"
#include "core/pipeline/target.h"
#include "core/system/file.h"

namespace dicer::tiff {

// Its axes are those that run over the pages, then rows, columns, and any interleaved samples.
struct TiledImage {
    ArrayInfo info;
    size_t y_axis = 0;
    Target target;
    Metadata colour_source; // may hold the tags of a TIFF that it was made from
    Shape first_tiles;      // for each level, where its entries start in that level's table

    int64_t samples() const { return y_axis + 2 < info.rank() ? info.shape.back() : 1; }
    int64_t pages() const {
        return element_count({info.shape.begin(), info.shape.begin() + y_axis});
    }
    Shape tile_grid(size_t level) const;
};

struct TileExtent {
    int64_t offset = 0;
    int64_t size = 0;
};

// The tables of tiles wait in temporary files, so that memory does not grow with the image.
class TiffWriter {
public:
    explicit TiffWriter(const Path& path);

    // Makes room in the tables. An image that grows must be the last.
    void add_image(TiledImage& image);
    // For one tile at a time.
    int64_t place(int64_t size) { return std::exchange(end_, end_ + size); }
    void write_tile(size_t level, int64_t number, int64_t offset, ConstBytes bytes) const;
    std::vector<TileExtent> tiles(size_t level, int64_t first, int64_t count) const;
    const File& file() const { return file_; }

    // A BigTIFF only if the file has grown too large for the other kind.
    void finish(const std::vector<TiledImage>& images, const std::string& description);

private:
    File file_;
    Path folder_;
    int64_t end_ = 16; // room for either header
    std::vector<File> tables_;
    Shape table_ends_;
};

} // namespace dicer::tiff
