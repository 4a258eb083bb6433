#include "formats/tiff/tiff_sink.h"

#include "core/array/text.h"
#include "core/codec/decode.h"
#include "core/pipeline/blocks.h"
#include "formats/record.h"
#include "formats/tiff/ome_xml.h"

#include <algorithm>

namespace dicer {
namespace {

// A file with the images that are finished so far.
struct OpenTiff {
    TiffWriter writer;
    std::vector<TiledImage> images;
    std::vector<OmeImage> descriptions;
    int64_t pages = 0;
};

int64_t tile_number(const TiledImage& image, size_t level, const Shape& index) {
    return image.first_tiles[level] + offset_of(index, packed_strides(image.tile_grid(level), 1));
}

// Reads a level back before the file has directories.
class WrittenTiles : public BlockList {
public:
    WrittenTiles(const TiffWriter& writer, const TiledImage& image, size_t level)
        : writer_(writer), image_(image), level_(level),
          filters_(filters_of(image.target.codec, image.info.type.bytes)) {}

    void locate(const Box& box, const Visit& visit) override {
        const Shape& tile = image_.target.levels[level_].chunk;
        for (const Box& part : blocks_in(box, tile)) {
            const Shape index = block_index(part.origin, tile);
            const TileExtent extent =
                writer_.tiles(level_, tile_number(image_, level_, index), 1)[0];
            visit({.box = {scaled(index, tile), tile},
                   .strides = packed_strides(tile, image_.info.type.bytes),
                   .bytes = EncodedBytes{range_of(writer_.file(), extent.offset, extent.size),
                                         filters_}});
        }
    }

    std::string name_of(const Block& block) const override {
        return fmt::format("{}, the tile at [{}]", writer_.file().name(),
                           to_text(block.box.origin));
    }

private:
    const TiffWriter& writer_;
    const TiledImage& image_;
    size_t level_;
    std::vector<Filter> filters_;
};

// tifffile's form, in which a reader that knows no OME finds the shape.
std::string shape_description(const OmeImage& image) {
    std::string letters;
    for (const Axis& axis : image.info.axes) {
        const char role = axis_role(axis);
        const bool is_sample = &axis == &image.info.axes.back() && role == 'c';
        letters += is_sample || axis.name == "s" ? 'S'
                   : role == 0                   ? 'Q'
                                                 : static_cast<char>(role - 'a' + 'A');
    }
    return fmt::format(R"({{"shape": [{}], "axes": "{}", "dicer": {}}})",
                       to_text(image.info.shape, ", "), letters, ascii_json(image.record));
}

class TiffSink : public Sink {
public:
    TiffSink(std::shared_ptr<OpenTiff> file, TiffPart part, bool is_ome, bool is_last)
        : file_(std::move(file)), part_(std::move(part)), is_ome_(is_ome), is_last_(is_last) {
        file_->writer.add_image(part_.image);
    }

    Write place(const ChunkId& id, ConstBytes encoded) override {
        return [this, id, offset = file_->writer.place(std::ssize(encoded))](ConstBytes bytes) {
            const Shape index =
                block_index(id.box.origin, part_.image.target.levels[id.level].chunk);
            file_->writer.write_tile(id.level, tile_number(part_.image, id.level, index), offset,
                                     bytes);
        };
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        part_.image.info = level == 0 ? info : part_.image.info;
    }

    Source reopen(size_t level) override {
        const TiledImage& image = part_.image;
        const Shape& tile = image.target.levels[level].chunk;
        return block_source(
            level_info(image.target.pyramid, image.info, level),
            block_access(tile, decoder_bytes(element_count(tile) * image.info.type.bytes)),
            image.target.fill, [this, level] {
                return std::make_unique<WrittenTiles>(file_->writer, part_.image, level);
            });
    }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& digest) override {
        Json record = whole_record(info, part_.image.target, part_.metadata, digest);
        record["shape"] = info.shape;
        file_->images.push_back(part_.image);
        file_->descriptions.push_back({part_.name, info, file_->pages, record});
        file_->pages += part_.image.pages();
        if (is_last_) {
            file_->writer.finish(file_->images, is_ome_
                                                    ? ome_xml(file_->descriptions)
                                                    : shape_description(file_->descriptions[0]));
        }
    }

private:
    std::shared_ptr<OpenTiff> file_;
    TiffPart part_;
    bool is_ome_;
    bool is_last_;
};

} // namespace

std::vector<Output> tiff_outputs(const std::vector<TiffPart>& parts, bool is_ome) {
    const auto handed_on = std::make_shared<std::shared_ptr<OpenTiff>>();
    std::vector<Output> outputs;
    for (const TiffPart& part : parts) {
        const bool is_last = &part == &parts.back();
        outputs.push_back({.target = part.image.target,
                           .names_axes = true,
                           .can_grow = part.image.info.growing_axis == 0 && part.image.y_axis > 0,
                           .array = parts.size() > 1 ? std::to_string(outputs.size()) : "",
                           .create = [=](const Site& site) {
                               const auto file = *handed_on ? *handed_on
                                                            : std::make_shared<OpenTiff>(
                                                                  OpenTiff{TiffWriter(site.path)});
                               *handed_on = is_last ? nullptr : file;
                               return std::make_unique<TiffSink>(file, part, is_ome, is_last);
                           }});
    }
    return outputs;
}

} // namespace dicer
