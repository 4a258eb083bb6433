#include "formats/zarr/appending_sink.h"

#include "core/array/text.h"
#include "core/dataset/extension.h"
#include "core/pipeline/share.h"
#include "core/store/files.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_source.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace dicer::zarr {
namespace {

Json stream_part_json(int64_t first, int64_t frames, Json digest) {
    digest.update({{"first", first}, {"frames", frames}});
    return digest;
}

class AppendingSink : public Sink {
public:
    AppendingSink(const WorkingPlace& place, ZarrNode node, std::vector<ZarrArray> levels,
                  int64_t kept)
        : place_(place), levels_(std::move(levels)), kept_(kept) {
        for (size_t level = 0; level < levels_.size(); ++level) {
            first_remade_.push_back(first_remade(node.target, kept, level));
            nodes_.push_back(read_node(*levels_[level].store, levels_[level].path));
        }
        node.store_node = [this](const std::string& path, const Json& made) {
            update_node(path, made);
        };
        inner_ = zarr_sink(place, node);
        for (size_t level = 0; level < levels_.size(); ++level) {
            if (!place.is_live) {
                remove_last_files(level);
            }
            carry_over(level);
        }
    }

    bool is_selective() const override { return true; }
    bool wants(size_t level, const Box& box) override { return box.end(0) > first_remade_[level]; }

    Write place(const ChunkId& id, ConstBytes encoded) override {
        if (!wants(id.level, id.box)) {
            return nullptr;
        }
        mark_before_change(id.level == 0 ? id.box.end(0) : 0);
        // The mean of an old frame and a new one may be all fill where the old one was not.
        if (const ZarrArray& array = levels_[id.level];
            encoded.empty() && !array.sharding && id.box.origin[0] < array.info.shape[0]) {
            place_.store->remove(file_key(array, id.box.origin));
        }
        return inner_->place(id, encoded);
    }

    void draft(const ChunkId& id, ConstBytes encoded) override {
        if (wants(id.level, id.box)) {
            mark_before_change(id.level == 0 ? id.box.end(0) : 0);
            inner_->draft(id, encoded);
        }
    }

    // Before that, the files that it would show have fewer frames than those that are there.
    int64_t show(int64_t frames) override {
        if (frames <= kept_) {
            return kept_;
        }
        mark_before_change(frames);
        return std::max(kept_, inner_->show(frames));
    }

    std::optional<Source> reopen_cut(const Shape& shape) override {
        return inner_->reopen_cut(shape);
    }
    void finish_level(size_t level, const ArrayInfo& info) override {
        inner_->finish_level(level, info);
    }
    Source reopen(size_t level) override { return inner_->reopen(level); }

    void finish(const ArrayInfo& info, const std::optional<StreamDigest>& digest) override {
        if (digest) {
            new_part_ = stream_part_json(kept_, info.shape[0] - kept_,
                                         origin_json(nullptr, digest).at("stream"));
        }
        is_finishing_ = true;
        inner_->finish(info, std::nullopt);
    }

private:
    static std::string file_key(const ZarrArray& array, const Shape& point) {
        return join_keys(array.path, chunk_key(array, block_index(point, array.file_shape())));
    }

    // From then on, a live output's files may hold more than its shape.
    void mark_before_change(int64_t frames) {
        if (place_.is_live && frames > kept_) {
            std::call_once(marked_, [this] { set_shape_of(0, levels_[0].info.shape); });
        }
    }

    Path chunk_folder(size_t level) const {
        return place_.path / levels_[level].path / levels_[level].key_prefix;
    }

    // Those that are made again, and whatever a live run that was killed has left after them.
    void remove_last_files(size_t level) const {
        const Path folder = chunk_folder(level);
        if (!is_directory(folder)) {
            return;
        }
        const int64_t first = first_remade_[level] / levels_[level].file_shape()[0];
        for (const FolderEntry& entry : entries_in(folder)) {
            if (to_number<int64_t>(split(entry.name, '.')[0]).value_or(-1) >= first) {
                remove_all(folder / entry.name);
            }
        }
    }

    // The last shards are written anew, and their complete chunks go in as they are.
    void carry_over(size_t level) {
        const ZarrArray& array = levels_[level];
        Box complete = whole(array.info.shape);
        complete.shape[0] = first_remade_[level] % array.file_shape()[0];
        complete.origin[0] = first_remade_[level] - complete.shape[0];
        if (element_count(complete.shape) == 0) {
            return;
        }
        ChunkFile file(array);
        const Layout entries = entry_layout(array);
        Buffer buffer;
        for (const Box& shard : blocks_in(complete, array.file_shape())) {
            file.open(file_key(array, shard.origin));
            for (const Box& box : blocks_in(shard, array.chunk)) {
                Bytes bytes;
                if (const int64_t entry = offset_of(block_index(box.origin, array.chunk), entries);
                    file.has(entry)) {
                    const StoredObject stored = file.stored(entry);
                    bytes = buffer.reserve(stored.size);
                    stored.read_at(0, bytes);
                }
                if (const Write write = inner_->place({.level = level, .box = box}, bytes)) {
                    write(bytes);
                }
            }
        }
    }

    int64_t count_chunk_files(size_t level) const {
        int64_t count = 0;
        if (is_directory(chunk_folder(level))) {
            all_files_in(chunk_folder(level), [&](const Path& file) {
                count += to_number<int64_t>(file.filename().native()) ? 1 : 0;
                return true;
            });
        }
        return count;
    }

    // The digest of all the frames becomes that of the first of several parts.
    void update_digests(Json& record) const {
        if (record.contains("stream")) {
            record["stream_parts"] = Json::array({stream_part_json(0, kept_, record.at("stream"))});
            record.erase("stream");
        }
        if (!new_part_.is_null()) {
            record["stream_parts"].push_back(new_part_);
        }
    }

    void update_node(const std::string& path, const Json& made) const {
        const auto array = std::ranges::find(levels_, path, &ZarrArray::path);
        if (array != levels_.end() && (is_finishing_ || made.at("shape").at(0) > kept_)) {
            set_shape_of(static_cast<size_t>(array - levels_.begin()), made.at("shape"));
        }
    }

    void set_shape_of(size_t level, const Shape& shape) const {
        const ZarrArray& array = levels_[level];
        Json node = nodes_[level];
        node["shape"] = shape;
        if (array.is_dicers) {
            Json& record = node["attributes"]["dicer"];
            record.erase("unfinished");
            record.erase("stored_chunks");
            if (!is_finishing_) {
                record["unfinished"] = true;
            } else if (!array.sharding) {
                record["stored_chunks"] = count_chunk_files(level);
            }
            if (level == 0) {
                update_digests(record);
            }
        } else if (node["attributes"].is_null()) {
            node["attributes"] = Json::object();
        }
        write_node(*place_.store, array.path, std::move(node));
    }

    WorkingPlace place_;
    std::vector<ZarrArray> levels_;
    int64_t kept_;
    Shape first_remade_; // for each level
    std::vector<Json> nodes_;
    Json new_part_;
    std::once_flag marked_;
    bool is_finishing_ = false;
    std::unique_ptr<Sink> inner_;
};

} // namespace

std::unique_ptr<Sink> appending_sink(const WorkingPlace& place, ZarrNode node,
                                     std::vector<ZarrArray> levels, int64_t kept) {
    return std::make_unique<AppendingSink>(place, std::move(node), std::move(levels), kept);
}

} // namespace dicer::zarr
