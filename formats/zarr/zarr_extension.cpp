#include "formats/zarr/zarr_extension.h"

#include "core/array/text.h"
#include "formats/zarr/appending_sink.h"
#include "formats/zarr/zarr_input.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_output.h"
#include "formats/zarr/zarr_plain.h"
#include "formats/zarr/zarr_rest.h"
#include "formats/zarr/zarr_source.h"
#include "formats/zarr/zarr_tree.h"

#include <algorithm>
#include <string>
#include <utility>

namespace dicer::zarr {
namespace {

// Each Blosc frame says how it was made, so only the kind of filter has to be the same.
Codec codec_like(const ZarrArray& array) {
    Codec codec;
    for (size_t n = 0; n < array.filters.size(); ++n) {
        const Json& settings = array.filter_settings.at(n);
        const Filter::Kind kind = array.filters[n].kind;
        const Json& level = member(settings, kind == Filter::blosc ? "clevel" : "level");
        if (kind == Filter::crc32c) {
            codec.checksum = Checksum::crc32c;
            continue;
        }
        codec.level = level.is_number_integer() ? std::max(1, level.get<int>()) : 1;
        if (kind == Filter::blosc) {
            const Json& shuffle = member(settings, "shuffle");
            codec.compression = member(settings, "cname") == "zstd" ? Compression::blosc_zstd
                                                                    : Compression::blosc_lz4;
            codec.shuffle = Shuffle::byte;
            if (shuffle == "noshuffle" || shuffle == 0) {
                codec.shuffle = Shuffle::none;
            } else if (shuffle == "bitshuffle" || shuffle == 2) {
                codec.shuffle = Shuffle::bit;
            }
        } else {
            codec.compression = kind == Filter::zstd ? Compression::zstd : Compression::gzip;
        }
    }
    return codec;
}

bool is_stored_as_dicer_would(const ZarrArray& array, int version, const Codec& codec) {
    const auto kind = &Filter::kind;
    const Sharding* sharding = array.sharding ? &*array.sharding : nullptr;
    return !array.is_scalar && !array.is_copied && !array.big_endian &&
           std::ranges::is_sorted(array.chunk_order) && array.separator == "/" &&
           array.key_prefix == (version == 3 ? "c" : "") &&
           std::ranges::equal(array.filters, filters_of(codec, array.info.type.bytes), {}, kind,
                              kind) &&
           (sharding == nullptr ||
            (std::ranges::is_sorted(sharding->index_order) && !sharding->index_at_start &&
             !sharding->index_big_endian && sharding->index_filters.size() == 1 &&
             sharding->filters.empty()));
}

class ZarrExtension : public Extension {
public:
    explicit ZarrExtension(const Path& path) : name_(path) {
        const auto store = directory_store(path);
        const Json root = read_node(*store, "");
        if (!is_array(root) && !is_image(root)) {
            fail("{} is not one plain array or image", name_);
        }
        if (!read_node(*store, rest_folder).is_null()) {
            fail("{} holds an original that --keep stored, and must stay as that is", name_);
        }
        if (!member(root, "consolidated_metadata").is_null() || store->open(".zmetadata")) {
            fail("{} has consolidated metadata, which would go stale; remove that first", name_);
        }
        image_ = read_zarr_image(read_zarr_tree(store, {}), "", 0).value();
        node_ = {.kind = is_image(root) ? ZarrNode::Kind::image : ZarrNode::Kind::array,
                 .version = root.at("zarr_format"),
                 .target = {.pyramid = image_.rule.value_or(Pyramid{}),
                            .codec = codec_like(image_.levels[0]),
                            .fill = image_.levels[0].fill,
                            .skips_fill = true,
                            .takes_back = true}};
        take_levels();
    }

    Source stored() const override { return zarr_source(image_.levels[0]); }

    Margins margins() const override {
        const Description stored = open_entry(open_zarr(name_, {}, {}), "", 0).description;
        if (listed(stored.margins).size() < image_.levels[0].margins.size()) {
            damaged("{}: {}", name_, join(stored.notices, "; "));
        }
        return stored.margins;
    }

    void require_sound() const override {
        if (image_.levels[0].is_unfinished) {
            fail("{} is unfinished: the --live run that writes it has not ended, or was killed",
                 name_);
        }
        const Shape& full = image_.levels[0].info.shape;
        for (size_t level = 0; level < image_.levels.size(); ++level) {
            const ZarrArray& array = image_.levels[level];
            if (array.info.shape != level_shape(node_.target.pyramid, full, level)) {
                damaged("level {} of {} does not have the shape that its rule gives", level, name_);
            }
            if (const auto faults = audit_files(array); !faults.empty()) {
                damaged("{}", faults[0]);
            }
        }
    }

    Output grow(const ArrayInfo& grown, int64_t kept, const Margins& all) const override {
        ZarrNode node = node_;
        node.info = grown;
        node.margins = all;
        node.kept_frames = kept;
        node.is_streamed = true; // so nothing counts its files from the first frame on
        Output output = zarr_output(node);
        output.names_axes = false;
        output.create = [node, kept, levels = image_.levels](const WorkingPlace& place) {
            return appending_sink(place, node, levels, kept);
        };
        return output;
    }

private:
    void take_levels() {
        Target& target = node_.target;
        if (target.pyramid.level_count() != image_.levels.size() ||
            !target.pyramid.copied.empty()) {
            fail("{} does not record how its levels are made; convert it with dicer first", name_);
        }
        for (const ZarrArray& array : image_.levels) {
            const std::string path =
                node_.kind == ZarrNode::Kind::image ? std::to_string(target.levels.size()) : "";
            if (array.path != path || array.fill != target.fill ||
                array.info.type != image_.levels[0].info.type ||
                !is_stored_as_dicer_would(array, node_.version, target.codec)) {
                fail("{} stores its chunks in a way that dicer does not write; convert it with "
                     "dicer first",
                     name_);
            }
            target.levels.push_back({.chunk = array.chunk,
                                     .shard = array.sharding ? array.sharding->shape : Shape{},
                                     .order = array.chunk_order});
        }
    }

    std::string name_;
    ZarrImage image_;
    ZarrNode node_;
};

} // namespace

std::unique_ptr<Extension> extend_zarr(const Path& path) {
    if (!is_directory(path)) {
        fail("{} is not a Zarr folder", path.string());
    }
    return std::make_unique<ZarrExtension>(path);
}

} // namespace dicer::zarr
