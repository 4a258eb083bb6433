#include "formats/tiff/tiff_writer.h"

#include "core/array/units.h"
#include "core/dataset/header_fields.h"
#include "core/pipeline/copy/copying.h"

#include <tiff.h>

#include <algorithm>
#include <map>

namespace dicer::tiff {
namespace {

constexpr int64_t tile_entry_bytes = sizeof(TileExtent);

// Appends directories, and the values that do not fit in them, to the end of the file.
class DirectoryWriter {
public:
    DirectoryWriter(const File& file, int64_t end, bool is_big)
        : file_(file), end_(round_up(end, 2)), is_big_(is_big) {}

    void add_shorts(uint16_t tag, int64_t value, int64_t count = 1) {
        add(tag, TIFF_SHORT, count, encoded(Shape(count, value), 2));
    }
    void add_shorts(uint16_t tag, const Shape& values) {
        add(tag, TIFF_SHORT, std::ssize(values), encoded(values, 2));
    }
    void add_long(uint16_t tag, int64_t value) { add(tag, TIFF_LONG, 1, encoded({value}, 4)); }
    void add_text(uint16_t tag, const std::string& text) {
        add(tag, TIFF_ASCII, std::ssize(text) + 1, text + '\0');
    }

    void remove(uint16_t tag) { entries_.erase(tag); }

    void add_fraction(uint16_t tag, double value) {
        const double denominator = std::clamp(std::floor(UINT32_MAX / value), 1.0, 1e9);
        add(tag, TIFF_RATIONAL, 1,
            encoded({std::llround(value * denominator), std::llround(denominator)}, 4));
    }

    void add_fractions(uint16_t tag, const std::vector<double>& values) {
        constexpr int64_t denominator = 10000;
        Shape pairs;
        for (const double value : values) {
            pairs.insert(pairs.end(), {std::llround(value * denominator), denominator});
        }
        add(tag, TIFF_RATIONAL, std::ssize(values), encoded(pairs, 4));
    }

    void add_bytes(uint16_t tag, const Shape& values) {
        add(tag, TIFF_UNDEFINED, std::ssize(values), encoded(values, 1));
    }

    // `part` gives `count` of them from a position on.
    void add_offsets(uint16_t tag, int64_t count,
                     const std::function<Shape(int64_t first, int64_t count)>& part) {
        constexpr int64_t at_a_time = 16384;
        const TIFFDataType type = is_big_ ? TIFF_LONG8 : TIFF_LONG;
        if (count == 1) {
            add(tag, type, 1, encoded(part(0, 1), word()));
            return;
        }
        entries_[tag] = {type, count, encoded({end_}, word())};
        for (int64_t first = 0; first < count; first += at_a_time) {
            append(encoded(part(first, std::min(at_a_time, count - first)), word()));
        }
    }

    // Writes the entries so far as one directory, and returns where.
    int64_t finish_directory(bool is_page) {
        std::string bytes = encoded({std::ssize(entries_)}, is_big_ ? 8 : 2);
        for (const auto& [tag, entry] : std::exchange(entries_, {})) {
            append_numbers(bytes, tag, static_cast<uint16_t>(entry.type));
            bytes += encoded({entry.count}, word()) + entry.value;
        }
        const int64_t offset = append(bytes + encoded({0}, word()));
        if (is_page && first_page_ == 0) {
            first_page_ = offset;
        } else if (is_page) {
            file_.write_at(next_pointer_, bytes_of(encoded({offset}, word())));
        }
        next_pointer_ = is_page ? offset + std::ssize(bytes) : next_pointer_;
        return offset;
    }

    void write_header() const {
        const std::string start = is_big_ ? encoded({43, 8, 0}, 2) : encoded({42}, 2);
        file_.write_at(0, bytes_of("II" + start + encoded({first_page_}, word())));
    }

private:
    struct Entry {
        TIFFDataType type;
        int64_t count;
        std::string value; // or where it is
    };

    size_t word() const { return is_big_ ? 8 : 4; }

    static std::string encoded(const Shape& numbers, size_t width) {
        std::string bytes;
        for (const int64_t number : numbers) {
            bytes.append(reinterpret_cast<const char*>(&number), width);
        }
        return bytes;
    }

    int64_t append(const std::string& bytes) {
        file_.write_at(end_, bytes_of(bytes));
        return std::exchange(end_, round_up(end_ + std::ssize(bytes), 2));
    }

    void add(uint16_t tag, TIFFDataType type, int64_t count, std::string bytes) {
        bytes = bytes.size() > word() ? encoded({append(bytes)}, word()) : bytes;
        bytes.resize(word());
        entries_[tag] = {type, count, bytes};
    }

    const File& file_;
    int64_t end_;
    bool is_big_;
    std::map<uint16_t, Entry> entries_;
    int64_t first_page_ = 0;
    int64_t next_pointer_ = 0;
};

Shape source_tag(const TiledImage& image, int code) {
    if (!image.colour_source) {
        return {};
    }
    const Json& values =
        member(member(*image.colour_source, "tiff_tags"), std::to_string(code).c_str());
    return values.is_array() && std::ranges::all_of(values, &Json::is_number_unsigned)
               ? values.get<Shape>()
               : Shape{};
}

// A source's palette, inversion, inks or alpha hold for as long as its samples are the same.
void add_source_colours(DirectoryWriter& out, const TiledImage& image) {
    const auto tag = [&](int code) { return source_tag(image, code); };
    const Shape photometric = tag(TIFFTAG_PHOTOMETRIC);
    const Shape extra = tag(TIFFTAG_EXTRASAMPLES);
    const int64_t kind = photometric.empty() ? -1 : photometric[0];
    const ElementType& type = image.info.type;
    const bool has_palette = kind == PHOTOMETRIC_PALETTE && type.kind == Kind::unsigned_integer &&
                             type.bytes <= 2 &&
                             std::ssize(tag(TIFFTAG_COLORMAP)) == 3 << 8 * type.bytes;
    const int64_t colours =
        has_palette || kind == PHOTOMETRIC_MINISWHITE || kind == PHOTOMETRIC_MINISBLACK ? 1
        : kind == PHOTOMETRIC_RGB || kind == PHOTOMETRIC_CIELAB                         ? 3
        : kind == PHOTOMETRIC_SEPARATED                                                 ? 4
                                                                                        : 0;
    if (colours == 0 || colours + std::ssize(extra) != image.samples()) {
        return;
    }
    out.add_shorts(TIFFTAG_PHOTOMETRIC, kind);
    out.remove(TIFFTAG_EXTRASAMPLES);
    if (!extra.empty()) {
        out.add_shorts(TIFFTAG_EXTRASAMPLES, extra);
    }
    if (has_palette) {
        out.add_shorts(TIFFTAG_COLORMAP, tag(TIFFTAG_COLORMAP));
    }
}

void add_sample_tags(DirectoryWriter& out, const TiledImage& image) {
    const ElementType& type = image.info.type;
    const Codec& codec = image.target.codec;
    const int64_t samples = image.samples();
    const bool is_rgb = (samples == 3 || samples == 4) && !codec.packs_bits;
    out.add_shorts(TIFFTAG_SAMPLESPERPIXEL, samples);
    out.add_shorts(TIFFTAG_BITSPERSAMPLE, codec.packs_bits ? 1 : 8 * type.bytes, samples);
    out.add_shorts(TIFFTAG_SAMPLEFORMAT,
                   type.kind == Kind::signed_integer ? SAMPLEFORMAT_INT
                   : type.kind == Kind::real         ? SAMPLEFORMAT_IEEEFP
                   : type.kind == Kind::complex      ? SAMPLEFORMAT_COMPLEXIEEEFP
                                                     : SAMPLEFORMAT_UINT,
                   samples);
    out.add_shorts(TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    out.add_shorts(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (const int64_t extra = samples - (is_rgb ? 3 : 1); extra > 0) {
        out.add_shorts(TIFFTAG_EXTRASAMPLES, EXTRASAMPLE_UNSPECIFIED, extra);
    }
    out.add_shorts(TIFFTAG_COMPRESSION,
                   codec.compression == Compression::zlib   ? COMPRESSION_ADOBE_DEFLATE
                   : codec.compression == Compression::zstd ? COMPRESSION_ZSTD
                                                            : COMPRESSION_NONE);
    if (codec.delta_row > 0) {
        out.add_shorts(TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    }
}

// Copied tiles bring their own compression, and what else their decoding depends on.
void add_copied_tags(DirectoryWriter& out, const ChunkForm& form) {
    out.remove(TIFFTAG_PREDICTOR);
    for (const auto& [code, values] : form.tiff_tags) {
        const auto tag = static_cast<uint16_t>(code);
        if (values.empty()) {
            out.remove(tag);
        } else if (tag == TIFFTAG_YCBCRCOEFFICIENTS || tag == TIFFTAG_REFERENCEBLACKWHITE) {
            out.add_fractions(tag, values);
        } else if (tag == TIFFTAG_JPEGTABLES) {
            out.add_bytes(tag, Shape(values.begin(), values.end()));
        } else {
            out.add_shorts(tag, Shape(values.begin(), values.end()));
        }
    }
}

int64_t copied_tags_bound(const Target& target, size_t level) {
    int64_t bytes = 0;
    if (const LevelCopy* copy = copy_of(target, level)) {
        for (const auto& [code, values] : copy->to.tiff_tags) {
            bytes += 32 + 8 * std::ssize(values);
        }
    }
    return bytes;
}

void add_resolution(DirectoryWriter& out, const Axis& y, const Axis& x) {
    const auto per_centimeter = [](const Axis& axis) {
        return 0.01 / (axis.scale.value_or(0) * unit_in_meters(axis.unit).value_or(0));
    };
    const auto fits = [](double value) { return value > 1e-6 && value < UINT32_MAX; };
    const bool is_known = fits(per_centimeter(x)) && fits(per_centimeter(y));
    out.add_fraction(TIFFTAG_XRESOLUTION, is_known ? per_centimeter(x) : 1);
    out.add_fraction(TIFFTAG_YRESOLUTION, is_known ? per_centimeter(y) : 1);
    out.add_shorts(TIFFTAG_RESOLUTIONUNIT, is_known ? RESUNIT_CENTIMETER : RESUNIT_NONE);
}

void add_plane_tags(DirectoryWriter& out, const TiffWriter& writer, const TiledImage& image,
                    size_t level, int64_t page) {
    const size_t y = image.y_axis;
    const ArrayInfo info = level_info(image.target.pyramid, image.info, level);
    const Shape& tile = image.target.levels[level].chunk;
    out.add_long(TIFFTAG_SUBFILETYPE, level > 0 ? FILETYPE_REDUCEDIMAGE : 0);
    out.add_long(TIFFTAG_IMAGELENGTH, info.shape[y]);
    out.add_long(TIFFTAG_IMAGEWIDTH, info.shape[y + 1]);
    out.add_long(TIFFTAG_TILELENGTH, tile[y]);
    out.add_long(TIFFTAG_TILEWIDTH, tile[y + 1]);
    add_sample_tags(out, image);
    add_source_colours(out, image);
    if (const LevelCopy* copy = copy_of(image.target, level)) {
        add_copied_tags(out, copy->to);
    }
    add_resolution(out, info.axes[y], info.axes[y + 1]);
    const int64_t per_page = element_count(image.tile_grid(level)) / image.pages();
    for (const auto field : {&TileExtent::offset, &TileExtent::size}) {
        out.add_offsets(
            field == &TileExtent::offset ? TIFFTAG_TILEOFFSETS : TIFFTAG_TILEBYTECOUNTS, per_page,
            [&](int64_t first, int64_t count) {
                Shape values(static_cast<size_t>(count));
                std::ranges::transform(
                    writer.tiles(level, image.first_tiles[level] + page * per_page + first, count),
                    values.begin(), field);
                return values;
            });
    }
}

int64_t directory_bound(const TiledImage& image) {
    int64_t bytes = 0;
    for (size_t level = 0; level < image.target.levels.size(); ++level) {
        bytes +=
            image.pages() * (512 + 8 * image.samples() + copied_tags_bound(image.target, level) +
                             2 * std::ssize(source_tag(image, TIFFTAG_COLORMAP))) +
            8 * element_count(image.tile_grid(level));
    }
    return bytes;
}

} // namespace

Shape TiledImage::tile_grid(size_t level) const {
    return grid_shape(level_shape(target.pyramid, info.shape, level), target.levels[level].chunk);
}

TiffWriter::TiffWriter(const Path& path)
    : file_(File::open_for_writing(path)), folder_(folder_of(path)) {}

void TiffWriter::add_image(TiledImage& image) {
    for (size_t level = 0; level < image.target.levels.size(); ++level) {
        if (level == tables_.size()) {
            tables_.push_back(File::temporary(folder_));
            table_ends_.push_back(0);
        }
        image.first_tiles.push_back(table_ends_[level]);
        table_ends_[level] += element_count(image.tile_grid(level));
    }
}

void TiffWriter::write_tile(size_t level, int64_t number, int64_t offset, ConstBytes bytes) const {
    const std::array extent{TileExtent{offset, std::ssize(bytes)}};
    file_.write_behind(offset, bytes);
    tables_[level].write_at(number * tile_entry_bytes, std::as_bytes(std::span(extent)));
}

std::vector<TileExtent> TiffWriter::tiles(size_t level, int64_t first, int64_t count) const {
    std::vector<TileExtent> extents(static_cast<size_t>(count));
    tables_[level].read_at(first * tile_entry_bytes, std::as_writable_bytes(std::span(extents)));
    return extents;
}

void TiffWriter::finish(const std::vector<TiledImage>& images, const std::string& description) {
    int64_t size = end_ + std::ssize(description) + KiB;
    for (const TiledImage& image : images) {
        size += directory_bound(image);
    }
    DirectoryWriter out(file_, end_, size > UINT32_MAX);
    for (const TiledImage& image : images) {
        for (int64_t page = 0; page < image.pages(); ++page) {
            Shape levels;
            for (size_t level = 1; level < image.target.levels.size(); ++level) {
                add_plane_tags(out, *this, image, level, page);
                levels.push_back(out.finish_directory(false));
            }
            add_plane_tags(out, *this, image, 0, page);
            if (!levels.empty()) {
                out.add_offsets(TIFFTAG_SUBIFD, std::ssize(levels),
                                [&](int64_t, int64_t) { return levels; });
            }
            if (page == 0 && &image == images.data()) {
                out.add_text(TIFFTAG_IMAGEDESCRIPTION, description);
                out.add_text(TIFFTAG_SOFTWARE, "dicer");
            }
            out.finish_directory(true);
        }
    }
    out.write_header();
    file_.close();
}

} // namespace dicer::tiff
