#include "core/array/text.h"
#include "formats/zarr/array_writer.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_format.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_source.h"

#include <algorithm>

namespace dicer {
namespace {

// Viewers make a layer for each channel that is described; a spectrum is better left alone.
constexpr int64_t most_unnamed_channels = 16;

void write_node(const Path& folder, const Json& node) {
    write_file(folder / "zarr.json", bytes_of(json_text(node)));
}

// One array at the root, or the levels of an OME-Zarr image.
class ZarrSink : public Sink {
public:
    ZarrSink(Path root, const ArrayInfo& info, Target target, bool is_image, bool is_labels)
        : root_(std::move(root)), target_(std::move(target)), is_image_(is_image),
          is_labels_(is_labels), nodes_(target_.levels.size()) {
        for (size_t level = 0; level < target_.levels.size(); ++level) {
            writers_.emplace_back(root_ / path_of(level), target_.levels[level],
                                  level_shape(target_.pyramid, info.shape, level));
        }
    }

    Write place(const ChunkId& id, ConstBytes encoded) override {
        return writers_[id.level].place(id.box, encoded);
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        writers_[level].finish();
        nodes_[level] = array_json(info, target_.levels[level], target_.codec, target_.fill);
        if (target_.levels[level].shard.empty()) {
            record(level)["stored_chunks"] = writers_[level].stored_chunks();
        }
    }

    Source reopen(size_t level) override {
        return zarr_source(parse_zarr_array(directory_store(root_), path_of(level), nodes_[level]));
    }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& digest) override {
        if (digest) {
            record(0)["stream"] = {{"xxh3_128", digest->xxh3_128}, {"order", digest->order}};
        }
        if (!is_image_) {
            record(0)["axes"] = axes_json(info.axes);
            record(0)["channels"] = info.channels;
        }
        for (size_t level = 0; level < nodes_.size(); ++level) {
            write_node(writers_[level].folder(), nodes_[level]);
        }
        if (is_image_) {
            write_node(root_, image_json(info, target_.pyramid, contrasts(info), is_labels_));
        }
    }

private:
    std::string path_of(size_t level) const { return is_image_ ? std::to_string(level) : ""; }
    Json& record(size_t level) { return nodes_[level]["attributes"]["dicer"]; }

    std::vector<Contrast> contrasts(const ArrayInfo& info) {
        const int64_t count = channel_count(info);
        if (info.channels.empty() && (count == 1 || count > most_unnamed_channels)) {
            return {};
        }
        const Source coarsest = reopen(nodes_.size() - 1);
        if (!is_numeric(info.type) || channel_count(coarsest.info) != count) {
            return std::vector<Contrast>(static_cast<size_t>(count));
        }
        return channel_contrasts(coarsest);
    }

    Path root_;
    Target target_;
    bool is_image_;
    bool is_labels_;
    std::vector<ArrayWriter> writers_;
    std::vector<Json> nodes_;
};

Output prepare(const OutputRequest& request, ChunkingOptions chunking, bool is_image) {
    // zarr-python 3.1 cannot read opaque elements from shards, nor tensorstore shards of rank 32.
    if (chunking.shard.empty() &&
        (request.info.type.kind == Kind::opaque || request.info.rank() == max_rank)) {
        chunking.shard = "none";
    }
    const OutputOptions& options = request.options;
    Target target = chunked_target(request.info, chunking);
    target.codec =
        parse_codec(options.codec.empty() ? "blosc-zstd:1" : options.codec, options.shuffle);
    target.codec.crc32c = !options.no_checksum;
    target.fill = request.fill;
    target.skips_fill = true;
    Output output{.target = target, .names_axes = true};
    output.file_count = [=](const Shape& shape) {
        int64_t count = is_image ? 1 : 0;
        for (size_t level = 0; level < target.levels.size(); ++level) {
            const Grid& grid = target.levels[level];
            count += 1 + element_count(grid_shape(level_shape(target.pyramid, shape, level),
                                                  grid.shard.empty() ? grid.chunk : grid.shard));
        }
        return count;
    };
    output.create = [=, info = request.info](const Path& path) {
        return std::make_unique<ZarrSink>(path, info, target, is_image, chunking.labels);
    };
    return output;
}

} // namespace

bool is_zarr_output(const Path& path, bool finished) {
    // Anything that dicer would not have put there may be the only copy of someone's work.
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
        const std::string name = entry.path().filename();
        const bool is_ours = name == "zarr.json" || name == "c" || name == ".DS_Store" ||
                             (entry.is_directory() && to_number<size_t>(name).has_value());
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
    Output output = prepare(request, request.options.chunking, false);
    if (output.target.levels.size() > 1) {
        fail("--levels {}: a .zarr holds one array; write a .ome.zarr to get a pyramid",
             request.options.chunking.levels);
    }
    return output;
}

Output prepare_ome_zarr(const OutputRequest& request) {
    ChunkingOptions chunking = request.options.chunking;
    chunking.levels = chunking.levels.empty() ? "auto" : chunking.levels;
    if (chunking.labels && !is_integer(request.info.type)) {
        fail("--labels needs integers, and the array is {}; --astype converts it",
             type_name(request.info.type));
    }
    return prepare(request, chunking, true);
}

} // namespace dicer
