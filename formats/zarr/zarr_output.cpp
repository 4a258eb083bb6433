#include "formats/zarr/zarr_output.h"

#include "core/array/text.h"
#include "core/array/union_type.h"
#include "formats/zarr/ozx.h"
#include "formats/zarr/zarr_format.h"
#include "formats/zarr/zarr_json.h"

#include <algorithm>

namespace dicer {
namespace {

// zarr-python 3.1 cannot read opaque elements from shards, nor tensorstore shards of rank 32.
bool readers_take_shards(const ArrayInfo& info) {
    return std::ranges::none_of(members_of(info.type), [&](const Member& member) {
        return (member.kind == Kind::opaque && member.bytes() > 0) ||
               info.rank() + (member.count > 0 ? 1 : 0) >= max_rank;
    });
}

int zarr_version(const OutputOptions& options) {
    constexpr std::array<std::string_view, 2> versions{"0.4", "0.5"};
    return options.ngff.empty() ? 3 : concerning("--ngff", [&] {
        return 2 + static_cast<int>(parse_choice(options.ngff, versions));
    });
}

ZarrNode node_for(const OutputRequest& request, ChunkingOptions chunking, ZarrNode::Kind kind) {
    const OutputOptions& options = request.options;
    const ArrayInfo& info = request.info;
    refuse_options({.layout = options.layout, .name = options.name}, "Zarr");
    ZarrNode node{
        .kind = kind, .version = zarr_version(options), .info = info, .metadata = request.metadata};
    if (node.version == 2) {
        refuse_options({.chunking = {.shard = chunking.shard}}, "Zarr v2, which has no shards");
    }
    if (node.version == 2 &&
        fill_json(request.fill, info.type).dump().find("\"0x") != std::string::npos) {
        fail("--fill: Zarr v2 has no way to write this NaN");
    }
    if (node.version == 2 || (chunking.shard.empty() && !readers_take_shards(info))) {
        chunking.shard = "none";
    }
    Target& target = node.target = chunked_target(info, chunking);
    target.codec =
        parse_codec(options.codec.empty() ? "blosc-zstd:1" : options.codec, options.shuffle);
    // Viewers of version 2 know no checksum.
    target.codec.checksum =
        options.no_checksum || node.version == 2 ? Checksum::none : Checksum::crc32c;
    target.fill = request.fill;
    target.fields = group_fields(info.type);
    target.skips_fill = true;
    return node;
}

} // namespace

AxisOrder ome_axis_order(const ArrayInfo& info) {
    // An axis of the user's own may stand where the channel would.
    const auto place = [&](size_t d) {
        const char role = axis_role(info.axes[d]);
        return std::string_view("tczyx").find(role == 0 ? 'c' : role);
    };
    AxisOrder order = c_order(info.rank());
    std::ranges::stable_sort(order, {}, place);
    if (order.size() < 2 || place(order[order.size() - 2]) < 2 ||
        std::ranges::adjacent_find(order, {}, place) != order.end()) {
        fail("OME-Zarr takes two or three of the axes z, y, x, with t and c if need be, and this "
             "array has {}; name them with --axes, or write a plain .zarr",
             join(axis_names(info.axes)));
    }
    return order;
}

ZarrNode array_node(const OutputRequest& request) {
    ZarrNode node =
        node_for(request, request.options.chunking,
                 is_union(request.info.type) ? ZarrNode::Kind::union_group : ZarrNode::Kind::array);
    if (node.target.levels.size() > 1) {
        fail("--levels {}: a .zarr holds one array; write a .ome.zarr to get a pyramid",
             request.options.chunking.levels);
    }
    return node;
}

ZarrNode image_node(const OutputRequest& request) {
    refuse_union(request.info.type, "OME-Zarr");
    ChunkingOptions chunking = request.options.chunking;
    chunking.levels = chunking.levels.empty() ? "auto" : chunking.levels;
    if (chunking.labels && !is_integer(request.info.type)) {
        fail("--labels needs integers, and the array is {}; --astype converts it",
             type_name(request.info.type));
    }
    ZarrNode node = node_for(request, chunking, ZarrNode::Kind::image);
    node.name = request.info.name.empty() ? request.array : request.info.name;
    return node;
}

Output zarr_output(const ZarrNode& node) {
    Output output{.target = node.target, .names_axes = true, .array = node.path};
    output.file_count = [node](const Shape& shape) {
        const Target& target = node.target;
        const int64_t per_node = node.version == 3 ? 1 : 2;
        int64_t count = 0;
        for (size_t level = 0; level < target.levels.size(); ++level) {
            count += per_node + element_count(grid_shape(level_shape(target.pyramid, shape, level),
                                                         file_shape(target.levels[level])));
        }
        return count * std::max<int64_t>(1, std::ssize(target.fields)) +
               (node.kind == ZarrNode::Kind::array ? 0 : per_node);
    };
    output.create = [node](const Site& site) { return zarr_sink(site, node); };
    return output;
}

Output zipped_output(ZarrNode node, bool is_last) {
    if (node.version == 2) {
        fail("--ngff 0.4 does not apply to .ozx, which holds OME-Zarr 0.5");
    }
    Output output{.target = node.target, .names_axes = true, .array = node.path};
    output.create = [node = std::move(node), is_last](const Site& site) {
        const Path folder = site.path.string() + std::string(scratch_suffix);
        ZarrNode packed = node;
        if (is_last) {
            packed.on_finish = [before = node.on_finish, folder, site](const Store& store) {
                if (before) {
                    before(store);
                }
                pack_ozx(folder, site.path);
            };
        }
        return zarr_sink({folder, directory_store(folder)}, packed);
    };
    return output;
}

Output prepare_zarr(const OutputRequest& request) { return zarr_output(array_node(request)); }
Output prepare_ome_zarr(const OutputRequest& request) { return zarr_output(image_node(request)); }
Output prepare_ozx(const OutputRequest& request) {
    return zipped_output(image_node(request), true);
}

} // namespace dicer
