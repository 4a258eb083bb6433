#include "formats/zarr/zarr_margins.h"

#include "core/dataset/stored_margins.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>
#include <utility>

namespace dicer::zarr {

MarginWriter::MarginWriter(std::shared_ptr<const Store> store, const ZarrNode& node)
    : store_(std::move(store)), margins_(node.margins), path_(node.path), version_(node.version),
      is_group_(node.kind != ZarrNode::Kind::array), growing_axis_(node.info.growing_axis),
      kept_frames_(node.kept_frames), stored_frames_(node.kept_frames) {}

void MarginWriter::show(const ArrayInfo& info, Json& record) {
    if (kept_frames_ == 0 || info.shape[0] > kept_frames_) {
        store(info, false, record);
    }
}

void MarginWriter::finish(const ArrayInfo& info, Json& record) { store(info, true, record); }

void MarginWriter::store(const ArrayInfo& info, bool is_final, Json& record) {
    ArrayInfo image = info;
    image.growing_axis = growing_axis_;
    for (const Margin& margin : listed(margins_)) {
        store_one(margin, image, is_final);
        record_margin(record, margin, is_group_ ? "../" + margin.name : margin.name);
    }
    stored_frames_ = info.shape[growing_axis_.value_or(0)];
}

void MarginWriter::store_one(const Margin& margin, const ArrayInfo& image, bool is_final) const {
    const Codec codec{.compression = Compression::zstd,
                      .level = 1,
                      .checksum = version_ == 3 ? Checksum::crc32c : Checksum::none};
    const std::string path = join_keys(path_, margin.name);
    const PlainArray array = plain_margin(margin, image);
    const Shape chunk =
        kept_frames_ > 0 ? read_zarr_array(store_, path).chunk : margin_chunk(margin, image);
    Box fresh = whole(array.info.shape);
    if (std::ranges::count(margin.axes, growing_axis_.value_or(0)) > 0) {
        const size_t d = leading_axis(margin, image);
        fresh.origin[d] = std::min(stored_frames_, fresh.shape[d]) / chunk[d] * chunk[d];
        fresh.shape[d] -= fresh.origin[d];
    }
    encode_margin(array, fresh, chunk, codec, [&](const Box& part, ConstBytes encoded) {
        store_->put(fmt::format("{}/{}{}", path, version_ == 3 ? "c/" : "",
                                to_text(block_index(part.origin, chunk), "/")),
                    encoded);
    });
    Json node = array_json(version_, array.info, {.chunk = chunk}, codec, zero_value({}));
    Json& record = node["attributes"]["dicer"] = margin_record(margin, image, is_final);
    if (is_final) {
        record["stored_chunks"] = element_count(grid_shape(array.info.shape, chunk));
    }
    write_node(*store_, path, std::move(node));
}

int64_t margin_file_count(const ZarrNode& node, const Shape& shape) {
    ArrayInfo image = node.info;
    image.shape = shape;
    int64_t count = 0;
    for (const Margin& margin : listed(node.margins)) {
        count +=
            (node.version == 3 ? 1 : 2) + element_count(grid_shape(margin_info(margin, image).shape,
                                                                   margin_chunk(margin, image)));
    }
    return count;
}

} // namespace dicer::zarr
