// Lays the subblocks of an image out as an array.
#pragma once

#include "core/dataset/pieces/piece_table.h"
#include "formats/czi/czi_document.h"

#include <string>
#include <vector>

namespace dicer::czi {

// Where the subblocks of one level lie in its array.
class Arrangement {
public:
    // `as_tiles` gives a mosaic's tiles an axis of their own. The arguments must outlive it.
    Arrangement(const Directory& directory, const Image& image, const Level& level, bool as_tiles);

    // The axes but the last of a colour image, which has the samples.
    const std::vector<Dimension>& dimensions() const { return dimensions_; }
    const Shape& shape() const { return shape_; }
    const PixelType& pixel_type() const { return pixel_type_; }
    // The pixels of the canvas that one of the array spans, along `row` or `column`.
    double coarseness(Dimension d) const { return d == row ? row_step_ : column_step_; }
    Box box_of(const Subblock& subblock) const;
    // Under `as_tiles`: where each one lies in the stitched image, as y and x.
    const std::vector<Shape>& tile_corners() const { return tile_corners_; }

private:
    using TileKey = std::array<int32_t, 3>;

    TileKey tile_key(const Subblock& subblock) const;
    void number_tiles(const Level& level);
    int64_t stitched_start(const Subblock& subblock, Dimension d) const;

    const Directory& directory_;
    const Bounds& bounds_;
    bool as_tiles_;
    PixelType pixel_type_;
    double row_step_ = 1;
    double column_step_ = 1;
    bool has_tile_numbers_ = true; // no two tiles of a plane have the same
    std::vector<TileKey> tiles_;
    std::vector<Shape> tile_corners_;
    std::vector<Dimension> dimensions_;
    Shape shape_;
};

// Fails if dicer cannot decode it.
std::string codec_name(int32_t compression);

PieceTable pieces_of(const Document& document, const Level& level, const Arrangement& arrangement);

} // namespace dicer::czi
