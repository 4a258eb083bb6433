#include "formats/czi/czi_pieces.h"

#include "core/codec/pictures/pictures.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dicer::czi {
namespace {

bool is_picture(int32_t compression) {
    return compression == jpeg || compression == lossless_jpeg || compression == jpeg_xr;
}

std::string_view signature_of(int32_t compression) {
    if (compression == jpeg_xr) {
        return "II\xbc";
    }
    return is_picture(compression) ? "\xff\xd8\xff" : "\x28\xb5\x2f\xfd";
}

Shape stored_strides(const Outline& outline, const Arrangement& arrangement) {
    const PixelType& pixel = arrangement.pixel_type();
    const std::vector<Dimension>& dimensions = arrangement.dimensions();
    // Those of length 1 may have any stride.
    Shape strides(arrangement.shape().size(), pixel.type.bytes);
    int64_t stride = pixel.type.bytes * pixel.samples;
    for (const char letter : outline.nesting) {
        const auto d = static_cast<Dimension>(dimension_letters.find(letter));
        strides[std::ranges::find(dimensions, d) - dimensions.begin()] = stride;
        stride = checked_product(stride, outline.stored.at(d));
    }
    return strides;
}

// The forms that subblocks of one outline may turn out to have.
struct FormChoice {
    int32_t compression = 0;
    int32_t pixel_type = 0;
    int64_t plain_bytes = 0;
    size_t as_it_is = 0;
    size_t with_bytes_apart = 0;
};

PieceForm picture_form(const Outline& outline, const PixelType& pixel) {
    if (outline.nesting.find_first_not_of("XY") != std::string::npos) {
        fail("dicer cannot read {} subblocks that hold several planes",
             codec_name(outline.compression));
    }
    const PictureShape picture{.width = outline.stored[column],
                               .height = outline.stored[row],
                               .samples = pixel.samples,
                               .sample_bytes = pixel.type.bytes};
    const auto decode = [picture, is_xr = outline.compression == jpeg_xr](ConstBytes stored,
                                                                          const Shape&, Bytes out) {
        if (is_xr) {
            decode_jpeg_xr(stored, picture, out);
        } else {
            decode_jpeg(stored, picture, out);
        }
    };
    return {.decode = decode, .decoder_bytes = picture_decoder_bytes(picture)};
}

// Returns the usual one.
size_t add_forms(const Outline& outline, const Arrangement& arrangement, PieceTable& pieces,
                 std::map<size_t, FormChoice>& choices) {
    const PixelType& pixel = arrangement.pixel_type();
    codec_name(outline.compression);
    PieceForm form{.strides = stored_strides(outline, arrangement)};
    if (pixel.samples > 1) {
        form.sample_order = {2, 1, 0, 3};
        form.sample_order.resize(static_cast<size_t>(pixel.samples));
    }
    FormChoice choice{.compression = outline.compression,
                      .pixel_type = outline.pixel_type,
                      .plain_bytes = checked_product(
                          element_count({outline.stored.begin(), outline.stored.end()}),
                          pixel.samples * pixel.type.bytes),
                      .as_it_is = pieces.add_form(form)};
    size_t usual = choice.as_it_is;
    if (is_picture(outline.compression)) {
        usual = pieces.add_form(picture_form(outline, pixel));
    } else if (outline.compression != uncompressed) {
        form.filters = {Filter::zstd};
        usual = pieces.add_form(form);
        form.filters = {{Filter::shuffle, 2}, Filter::zstd};
        choice.with_bytes_apart = pieces.add_form(form);
    }
    choices[usual] = choice;
    return usual;
}

// Its first byte is its length. Then may come the byte 1, and a flag for low bytes before high.
void skip_zstd1_header(std::string_view start, const FormChoice& choice, int64_t sample_bytes,
                       Piece& piece) {
    const int64_t length = start.empty() ? 0 : static_cast<unsigned char>(start[0]);
    if (length == 0 || length >= piece.size) {
        damaged("its zstd1 header is damaged");
    }
    if (length != 1 && (length != 3 || start[1] != 1)) {
        fail("dicer does not know this kind of zstd1 header");
    }
    if (length == 3 && (start[2] & 1) != 0) {
        if (sample_bytes != 2) {
            damaged("its zstd1 header parts low bytes from high, but its samples are not 16-bit");
        }
        piece.form = choice.with_bytes_apart;
    }
    piece.offset += length;
    piece.size -= length;
}

void find_pixels(const File& file, const FormChoice& choice, Piece& piece) {
    constexpr int64_t telling_bytes = 8;
    const int64_t position = piece.offset;
    const SubblockParts parts = read_subblock_parts(file, position);
    if (parts.pixel_type != choice.pixel_type ||
        (choice.compression == uncompressed && parts.pixels.size < choice.plain_bytes)) {
        damaged("the subblock at offset {} is not what the directory says", position);
    }
    piece.offset = parts.pixels.offset;
    piece.size = parts.pixels.size;
    if (choice.compression == uncompressed) {
        return;
    }
    const std::string start = bytes_in(file, {piece.offset, std::min(piece.size, telling_bytes)});
    // Some writers store a subblock as it is, and still call it compressed.
    if (piece.size == choice.plain_bytes &&
        start.find(signature_of(choice.compression)) == std::string::npos) {
        piece.form = choice.as_it_is;
    } else if (choice.compression == zstd1) {
        concerning(fmt::format("the subblock at offset {}", position), [&] {
            skip_zstd1_header(start, choice, pixel_type_numbered(choice.pixel_type).type.bytes,
                              piece);
        });
    }
}

} // namespace

Arrangement::Arrangement(const Directory& directory, const Image& image, const Level& level,
                         bool as_tiles)
    : directory_(directory), bounds_(image.bounds), as_tiles_(as_tiles) {
    const Outline& first = directory.outline_of(directory.subblocks[image.subblocks.front()]);
    pixel_type_ = pixel_type_numbered(first.pixel_type);
    const auto step_along = [&](Dimension d) {
        return static_cast<double>(level.factor * first.size.at(d)) / first.stored.at(d);
    };
    row_step_ = step_along(row);
    column_step_ = step_along(column);
    if (as_tiles) {
        number_tiles(level);
        dimensions_.push_back(mosaic_tile);
        shape_.push_back(std::ssize(tiles_));
    }
    for (const Dimension d : plane_dimensions) {
        if (bounds_.extent.at(d) > 1) {
            dimensions_.push_back(d);
            shape_.push_back(bounds_.extent.at(d));
        }
    }
    for (const Dimension d : {row, column}) {
        int64_t end = 1;
        for (const uint32_t n : level.subblocks) {
            const Subblock& subblock = directory.subblocks[n];
            end = std::max(end, (as_tiles ? 0 : stitched_start(subblock, d)) +
                                    directory.outline_of(subblock).stored.at(d));
        }
        dimensions_.push_back(d);
        // The tiles of a pyramid may reach past the image.
        shape_.push_back(
            level.factor > 1 ? std::min(end, ceil_div(bounds_.extent.at(d), level.factor)) : end);
    }
    if (pixel_type_.samples > 1) {
        shape_.push_back(pixel_type_.samples);
    }
}

Arrangement::TileKey Arrangement::tile_key(const Subblock& subblock) const {
    if (has_tile_numbers_) {
        return {subblock.start[mosaic_tile]};
    }
    return {subblock.start[mosaic_tile], subblock.start[row], subblock.start[column]};
}

// By M, as a tile may move from one plane to the next; by place where M does not tell them apart.
void Arrangement::number_tiles(const Level& level) {
    std::vector<Coordinates> places;
    places.reserve(level.subblocks.size());
    for (const uint32_t n : level.subblocks) {
        Coordinates& place = places.emplace_back(directory_.subblocks[n].start);
        place[row] = place[column] = 0;
    }
    std::ranges::sort(places);
    has_tile_numbers_ = std::ranges::adjacent_find(places) == places.end();
    std::map<TileKey, Shape> corners;
    for (const uint32_t n : level.subblocks) {
        const Subblock& subblock = directory_.subblocks[n];
        corners.try_emplace(tile_key(subblock),
                            Shape{stitched_start(subblock, row), stitched_start(subblock, column)});
    }
    for (const auto& [key, corner] : corners) {
        tiles_.push_back(key);
        tile_corners_.push_back(corner);
    }
}

int64_t Arrangement::stitched_start(const Subblock& subblock, Dimension d) const {
    // Rounding each one down, alike, leaves no seam between the tiles of a pyramid.
    constexpr double slack = 1e-6;
    const auto distance = static_cast<double>(subblock.start.at(d) - bounds_.first.at(d));
    return std::llround(
        std::min(std::floor(distance / coarseness(d) + slack), double{max_array_bytes}));
}

Box Arrangement::box_of(const Subblock& subblock) const {
    const Outline& outline = directory_.outline_of(subblock);
    Box box = whole(shape_);
    for (size_t axis = 0; axis < dimensions_.size(); ++axis) {
        const Dimension d = dimensions_[axis];
        box.shape[axis] = outline.stored.at(d);
        if (d == mosaic_tile) {
            box.origin[axis] =
                std::ranges::lower_bound(tiles_, tile_key(subblock)) - tiles_.begin();
        } else if (d < row) {
            box.origin[axis] = bounds_.index_of(subblock, d);
        } else if (!as_tiles_) {
            box.origin[axis] = stitched_start(subblock, d);
        }
    }
    return box;
}

std::string codec_name(int32_t compression) {
    switch (compression) {
    case uncompressed:
        return "none";
    case jpeg:
    case lossless_jpeg:
        return "jpeg";
    case jpeg_xr:
        return "jpeg-xr";
    case zstd0:
    case zstd1:
        return "zstd";
    case lzw:
        fail("dicer cannot read CZI with LZW compression; save it again in ZEN, with zstd or none");
    case chunked:
        fail("dicer cannot read CZI with chunked compression; save it again with zstd or none");
    default:
        fail("dicer cannot read CZI with {} (compression {}); save it again in ZEN",
             compression >= first_of_cameras ? "a camera's or a system's raw data"
                                             : "an unknown codec",
             compression);
    }
}

PieceTable pieces_of(const Document& document, const Level& level, const Arrangement& arrangement) {
    const Directory& directory = document.directory;
    PieceTable pieces(arrangement.shape(), arrangement.pixel_type().type);
    PieceFile file = held_file(document.file);
    file.is_copy = document.is_embedded;
    pieces.add_file(file);
    std::map<uint32_t, size_t> forms; // by outline
    std::map<size_t, FormChoice> choices;
    for (const uint32_t n : level.subblocks) {
        const Subblock& subblock = directory.subblocks[n];
        if (!forms.contains(subblock.outline)) {
            forms[subblock.outline] =
                add_forms(directory.outline_of(subblock), arrangement, pieces, choices);
        }
        pieces.add({.box = arrangement.box_of(subblock),
                    .form = forms[subblock.outline],
                    .offset = subblock.position});
    }
    pieces.set_header_reader([choices](const File& input, Piece& piece) {
        concerning(input.name(), [&] { find_pixels(input, choices.at(piece.form), piece); });
    });
    return pieces;
}

} // namespace dicer::czi
