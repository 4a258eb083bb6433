#include "core/array/text.h"
#include "core/array/union_type.h"
#include "formats/zarr/zarr_format.h"
#include "formats/zarr/zarr_sink.h"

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

bool names_a_member(const std::string& name) {
    try {
        return parse_member(name).name == name;
    } catch (const Error&) {
        return false;
    }
}

Output prepare(const OutputRequest& request, ChunkingOptions chunking, ZarrRoot kind) {
    const OutputOptions& options = request.options;
    const ArrayInfo& info = request.info;
    refuse_options({.layout = options.layout}, "Zarr; it is for a .bin");
    if (chunking.shard.empty() && !readers_take_shards(info)) {
        chunking.shard = "none";
    }
    Target target = chunked_target(info, chunking);
    target.codec =
        parse_codec(options.codec.empty() ? "blosc-zstd:1" : options.codec, options.shuffle);
    target.codec.crc32c = !options.no_checksum;
    target.fill = request.fill;
    target.fields = kind == ZarrRoot::union_group ? group_fields(info.type) : std::vector<Field>{};
    target.skips_fill = true;
    Output output{.target = target, .names_axes = true};
    output.file_count = [=](const Shape& shape) {
        int64_t count = 0;
        for (size_t level = 0; level < target.levels.size(); ++level) {
            const Grid& grid = target.levels[level];
            count += 1 + element_count(grid_shape(level_shape(target.pyramid, shape, level),
                                                  grid.shard.empty() ? grid.chunk : grid.shard));
        }
        return count * std::max<int64_t>(1, std::ssize(target.fields)) +
               (kind == ZarrRoot::array ? 0 : 1);
    };
    output.create = [=](const Path& path) { return zarr_sink(path, kind, info, target); };
    return output;
}

} // namespace

bool is_zarr_output(const Path& path, bool finished) {
    // Anything that dicer would not have put there may be the only copy of someone's work.
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
        const std::string name = entry.path().filename();
        const bool is_ours = name == "zarr.json" || name == "c" || name == ".DS_Store" ||
                             (entry.is_directory() &&
                              (to_number<size_t>(name) || name == "tags" || names_a_member(name)));
        if (!is_ours) {
            return false;
        }
    }
    return !finished || std::filesystem::is_empty(path) || is_zarr({path});
}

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

Output prepare_zarr(const OutputRequest& request) {
    Output output = prepare(request, request.options.chunking,
                            is_union(request.info.type) ? ZarrRoot::union_group : ZarrRoot::array);
    if (output.target.levels.size() > 1) {
        fail("--levels {}: a .zarr holds one array; write a .ome.zarr to get a pyramid",
             request.options.chunking.levels);
    }
    return output;
}

Output prepare_ome_zarr(const OutputRequest& request) {
    refuse_union(request.info.type, "OME-Zarr");
    ChunkingOptions chunking = request.options.chunking;
    chunking.levels = chunking.levels.empty() ? "auto" : chunking.levels;
    chunking.labels = chunking.labels || (request.info.is_labels && is_integer(request.info.type));
    if (chunking.labels && !is_integer(request.info.type)) {
        fail("--labels needs integers, and the array is {}; --astype converts it",
             type_name(request.info.type));
    }
    return prepare(request, chunking, chunking.labels ? ZarrRoot::label_image : ZarrRoot::image);
}

} // namespace dicer
