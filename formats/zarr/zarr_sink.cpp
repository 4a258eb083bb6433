#include "formats/zarr/zarr_sink.h"

#include "core/array/union_type.h"
#include "formats/zarr/array_writer.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_source.h"

namespace dicer {
namespace {

// Viewers make a layer for each channel that is described; a spectrum is better left alone.
constexpr int64_t most_unnamed_channels = 16;

void write_node(const Path& folder, const Json& node) {
    write_file(folder / "zarr.json", bytes_of(json_text(node)));
}

// One array of the store: a level, or a union's tags or member.
struct Array {
    std::string path;
    ElementType type;
    int64_t tuple = 0; // the length of its extra last axis, if it has one
    ArrayWriter writer;
    Json node;
};

class ZarrSink : public Sink {
public:
    ZarrSink(Path root, ZarrRoot kind, const ArrayInfo& info, Target target)
        : root_(std::move(root)), kind_(kind), target_(std::move(target)) {
        const auto add = [&](const std::string& path, const ElementType& type, int64_t tuple,
                             size_t level) {
            arrays_.push_back(
                {path, type, tuple,
                 ArrayWriter(root_ / path, target_.levels[level],
                             level_shape(target_.pyramid, info.shape, level), tuple > 0)});
        };
        for (const Field& field : target_.fields) {
            const Member member = field.only_selector < 0
                                      ? Member{"tags", Kind::unsigned_integer, 1}
                                      : info.type.members[field.only_selector];
            add(member.name, part_type(member), member.count, 0);
        }
        for (size_t level = 0; level < target_.levels.size() && target_.fields.empty(); ++level) {
            add(kind_ == ZarrRoot::array ? "" : std::to_string(level), info.type, 0, level);
        }
    }

    // There are several levels or several fields, never both.
    Write place(const ChunkId& id, ConstBytes encoded) override {
        return arrays_[id.level + id.field].writer.place(id.box, encoded);
    }

    void finish_level(size_t level, const ArrayInfo& info) override {
        for (size_t field = 0; field < std::max<size_t>(1, target_.fields.size()); ++field) {
            finish_array(arrays_[level + field], info, target_.levels[level]);
        }
    }

    Source reopen(size_t level) override {
        return zarr_source(
            parse_zarr_array(directory_store(root_), arrays_[level].path, arrays_[level].node));
    }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& digest) override {
        Json& record = arrays_[0].node["attributes"]["dicer"];
        if (digest) {
            record["stream"] = {{"xxh3_128", digest->xxh3_128}, {"order", digest->order}};
        }
        if (kind_ == ZarrRoot::array || kind_ == ZarrRoot::union_group) {
            record["axes"] = axes_json(info.axes);
            record["channels"] = info.channels;
        }
        for (const Array& array : arrays_) {
            write_node(root_ / array.path, array.node);
        }
        if (kind_ == ZarrRoot::union_group) {
            write_node(root_, union_json(info.type));
        } else if (kind_ != ZarrRoot::array) {
            write_node(root_, image_json(info, target_.pyramid, contrasts(info),
                                         kind_ == ZarrRoot::label_image));
        }
    }

private:
    void finish_array(Array& array, ArrayInfo info, Grid grid) const {
        array.writer.finish();
        info.type = array.type;
        if (array.tuple > 0) {
            info.axes.push_back({.name = "component"});
            for (Shape* shape : {&info.shape, &grid.chunk, &grid.shard}) {
                shape->resize(shape->empty() ? 0 : info.axes.size(), array.tuple);
            }
        }
        array.node = array_json(info, grid, target_.codec,
                                target_.fields.empty() ? target_.fill : zero_value(array.type));
        if (grid.shard.empty()) {
            array.node["attributes"]["dicer"]["stored_chunks"] = array.writer.stored_chunks();
        }
    }

    std::vector<Contrast> contrasts(const ArrayInfo& info) {
        const int64_t count = channel_count(info);
        if (info.channels.empty() && (count == 1 || count > most_unnamed_channels)) {
            return {};
        }
        const Source coarsest = reopen(arrays_.size() - 1);
        if (!is_numeric(info.type) || channel_count(coarsest.info) != count) {
            return std::vector<Contrast>(static_cast<size_t>(count));
        }
        return channel_contrasts(coarsest);
    }

    Path root_;
    ZarrRoot kind_;
    Target target_;
    std::vector<Array> arrays_;
};

} // namespace

std::vector<Field> group_fields(const ElementType& type) {
    std::vector<Field> fields{{payload_bytes(type), 1}};
    for (size_t selector = 0; selector < type.members.size(); ++selector) {
        if (const int64_t bytes = type.members[selector].bytes(); bytes > 0) {
            fields.push_back({0, bytes, static_cast<int>(selector)});
        }
    }
    return fields;
}

std::unique_ptr<Sink> zarr_sink(const Path& root, ZarrRoot kind, const ArrayInfo& info,
                                const Target& target) {
    return std::make_unique<ZarrSink>(root, kind, info, target);
}

} // namespace dicer
