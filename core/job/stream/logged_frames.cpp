#include "core/job/stream/logged_frames.h"

#include "core/array/text.h"
#include "core/codec/decode.h"
#include "core/job/stream/chunk_log.h"
#include "core/kernels/element_kernels.h"
#include "core/pipeline/blocks.h"
#include "core/pipeline/combine.h"
#include "core/system/buffer.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace dicer {

// The chunks that are sound, a slab of frames after another.
class LoggedFrames::Index {
public:
    struct Stored {
        int64_t frames = 0; // 0 if it is absent
        size_t file = 0;
        int64_t offset = 0;
        int64_t size = 0;
    };

    Index(const RecoveryFolder& folder, int64_t first, Progress& progress)
        : array_(folder.record().array.value()), folder_(folder.path()),
          output_(folder.unfinished_output()), depth_(array_.grid.chunk[array_.frame_axis()]),
          first_slab_(first / depth_), slab_grid_(grid_shape(array_.info.shape, array_.grid.chunk)),
          end_(first) {
        slab_grid_[array_.frame_axis()] = 1;
        per_slab_ = checked_product(element_count(slab_grid_), field_count());
        read_log(open_file_series(folder_ / chunk_log_name), progress);
        find_end();
    }

    const RecordedArray& array() const { return array_; }
    int64_t end() const { return end_; }
    int64_t field_count() const { return std::max<int64_t>(1, std::ssize(array_.fields)); }
    int64_t held_bytes() const {
        return std::ssize(stored_) * int64_t{sizeof(Stored)} + std::ssize(files_) * KiB / 8;
    }
    const std::string& file(const Stored& chunk) const { return files_[chunk.file]; }

    File open(const Stored& chunk) const {
        std::optional<File> found = open_if_present(file(chunk));
        if (!found) {
            damaged("{} has vanished", file(chunk));
        }
        return std::move(*found);
    }

    Stored find(const Shape& origin, size_t field) const {
        const int64_t number = number_of(origin, field);
        return number >= 0 && number < std::ssize(stored_) ? stored_[number] : Stored{};
    }

private:
    int64_t number_of(const Shape& origin, size_t field) const {
        Shape index = block_index(origin, array_.grid.chunk);
        const int64_t slab = std::exchange(index[array_.frame_axis()], 0) - first_slab_;
        return slab * per_slab_ + offset_of(index, packed_strides(slab_grid_, field_count())) +
               static_cast<int64_t>(field);
    }

    bool fits(const LoggedChunk& chunk) const {
        const Shape& shape = array_.info.shape;
        const Shape& side = array_.grid.chunk;
        const size_t axis = array_.frame_axis();
        return chunk.origin.size() == shape.size() && std::cmp_less(chunk.field, field_count()) &&
               std::ranges::equal(chunk.origin, shape, std::less{}) &&
               scaled(block_index(chunk.origin, side), side) == chunk.origin &&
               chunk.frames <= std::min(depth_, shape[axis] - chunk.origin[axis]) &&
               chunk.place.size <= stored_bound(element_count(side) * array_.info.type.bytes);
    }

    void read_log(const File& log, Progress& progress) {
        constexpr int64_t shortest_line = 8;
        std::string text;
        for (int64_t at = 0; at < log.size(); at += MiB) {
            const size_t carried = text.size();
            text.resize(carried + static_cast<size_t>(std::min(MiB, log.size() - at)));
            log.read_at(at, std::as_writable_bytes(std::span(text)).subspan(carried));
            std::vector<std::string> lines = split(text, '\n');
            text.erase(0, text.rfind('\n'));
            lines.resize(lines.size() - (at + MiB < log.size() ? 1 : 0));
            for (const std::string& line : lines) {
                if (const auto chunk = parse_logged_chunk(line); chunk && fits(*chunk)) {
                    add(*chunk, log.size() / shortest_line);
                    progress.done += chunk->place.size;
                }
            }
        }
    }

    // A chunk with more frames takes the place of its draft.
    void add(const LoggedChunk& chunk, int64_t most_chunks) {
        const int64_t number = number_of(chunk.origin, chunk.field);
        if (number >= 0 && number < most_chunks &&
            chunk.frames > find(chunk.origin, chunk.field).frames && is_sound(chunk)) {
            stored_.resize(std::max(stored_.size(), static_cast<size_t>(number) + 1));
            stored_[number] = {.frames = chunk.frames,
                               .file = chunk.place.size > 0 ? number_for(open_->name()) : 0,
                               .offset = chunk.place.offset,
                               .size = chunk.place.size};
        }
    }

    std::optional<File> open_if_present(const Path& name) const {
        if (name.parent_path() == folder_) {
            return open_file_series(name);
        }
        return File::open_if_present(name);
    }

    // Leaves the chunk's file open.
    bool is_sound(const LoggedChunk& chunk) {
        const ChunkPlace& place = chunk.place;
        if (place.size == 0) {
            return logged_checksum(chunk, {}) == chunk.checksum;
        }
        const std::string name =
            chunk.is_diverted ? (folder_ / place.file).string() : output_ + place.file;
        // A shard that was still open has its working name.
        return std::ranges::any_of(std::array{name, name + ".partial"}, [&](const auto& path) {
            if (!open_ || open_->name() != path) {
                open_ = open_if_present(path);
            }
            if (!open_ || place.offset + place.size > open_->size()) {
                return false;
            }
            const Bytes bytes = buffer_.reserve(place.size);
            open_->read_at(place.offset, bytes);
            return logged_checksum(chunk, bytes) == chunk.checksum;
        });
    }

    // Only the files of the latest slab are looked up, as there may be one for each chunk.
    size_t number_for(const std::string& name) {
        if (std::ssize(recent_files_) > per_slab_) {
            recent_files_.clear();
        }
        const auto [found, is_new] = recent_files_.try_emplace(name, files_.size());
        if (is_new) {
            files_.push_back(name);
        }
        return found->second;
    }

    void find_end() {
        const int64_t first = end_;
        int64_t frames = depth_;
        for (int64_t slab = 0; frames == depth_ && per_slab_ <= std::ssize(stored_) / (slab + 1);
             ++slab) {
            const auto chunks = std::span(stored_).subspan(slab * per_slab_, per_slab_);
            frames = std::ranges::min(chunks, {}, &Stored::frames).frames;
            end_ = std::max(end_, (first_slab_ + slab) * depth_ + frames);
        }
        if (array_.is_one_frame && end_ < array_.info.shape[0]) {
            end_ = first;
        }
    }

    RecordedArray array_;
    Path folder_;
    std::string output_;
    int64_t depth_;
    int64_t first_slab_;
    Shape slab_grid_;
    int64_t end_;
    int64_t per_slab_ = 0;
    std::vector<Stored> stored_;
    std::vector<std::string> files_;
    std::map<std::string, size_t> recent_files_;
    std::optional<File> open_;
    Buffer buffer_;
};

namespace {

using ChunkIndex = std::shared_ptr<const LoggedFrames::Index>;

class LoggedBlocks : public BlockList {
public:
    LoggedBlocks(ChunkIndex index, size_t field, int64_t element_bytes)
        : index_(std::move(index)), field_(field), element_bytes_(element_bytes),
          filters_(filters_of(index_->array().codec, element_bytes)) {}

    void locate(const Box& box, const Visit& visit) override {
        const RecordedArray& array = index_->array();
        const Shape& side = array.grid.chunk;
        for (const Box& part : blocks_in(box, side)) {
            Block block{.box = {scaled(block_index(part.origin, side), side), side},
                        .strides = packed_strides(side, element_bytes_, array.grid.order)};
            if (const auto chunk = index_->find(block.box.origin, field_); chunk.size > 0) {
                if (!file_ || file_->name() != index_->file(chunk)) {
                    file_ = std::make_shared<const File>(index_->open(chunk));
                }
                if (filters_.empty()) {
                    block.bytes = UncompressedBytes{file_, chunk.offset};
                } else {
                    block.bytes =
                        EncodedBytes{range_of(*file_, chunk.offset, chunk.size), filters_};
                }
            }
            visit(block);
        }
    }

    std::string name_of(const Block& block) const override {
        return fmt::format("the chunk at [{}]", to_text(block.box.origin));
    }

private:
    ChunkIndex index_;
    size_t field_;
    int64_t element_bytes_;
    std::vector<Filter> filters_;
    std::shared_ptr<const File> file_;
};

Source logged_field(const ChunkIndex& index, const ArrayInfo& info, size_t field,
                    const Value& fill) {
    const Grid& grid = index->array().grid;
    const int64_t bytes = info.type.bytes;
    Access access = block_access(grid.chunk, decoder_bytes(element_count(grid.chunk) * bytes));
    access.order = grid.order;
    access.shared_bytes = field == 0 ? index->held_bytes() : 0;
    return block_source(info, access, fill,
                        [=] { return std::make_unique<LoggedBlocks>(index, field, bytes); });
}

// A union's members are zero wherever another one is selected.
Source logged_union(const ChunkIndex& index, const ArrayInfo& info) {
    const std::vector<Field>& fields = index->array().fields;
    std::vector<Source> parts;
    for (const Field& field : fields) {
        const ArrayInfo part = make_array_info(info.shape, {Kind::opaque, field.bytes});
        parts.push_back(logged_field(index, part, parts.size(), zero_value(part.type)));
    }
    const auto merge_fields = [fields, record = info.type.bytes](
                                  const Packing&, std::span<const ConstBytes> in, Bytes out) {
        std::ranges::fill(out, std::byte{0});
        for (size_t n = 0; n < fields.size(); ++n) {
            const Field& field = fields[n];
            for (int64_t at = 0; at < std::ssize(in[n]); ++at) {
                out[at / field.bytes * record + field.offset + at % field.bytes] |= in[n][at];
            }
        }
    };
    Source source = combined(std::move(parts), info.type, merge_fields);
    source.info = info;
    return source;
}

Source logged_source(const ChunkIndex& index, int64_t frames) {
    const RecordedArray& array = index->array();
    ArrayInfo info = array.info;
    info.shape[array.frame_axis()] = frames;
    info.growing_axis.reset();
    info.open_ended = false;
    return array.fields.empty() ? logged_field(index, info, 0, array.fill)
                                : logged_union(index, info);
}

} // namespace

LoggedFrames::LoggedFrames(const RecoveryFolder& folder, int64_t first, Progress& progress)
    : index_(std::make_shared<const Index>(folder, first, progress)) {}

int64_t LoggedFrames::end() const { return index_->end(); }

Source LoggedFrames::source(int64_t frames) const { return logged_source(index_, frames); }

void LoggedFrames::keep_unfinished_frame(Intake& intake) const {
    const RecordedArray& array = index_->array();
    const Shape& side = array.grid.chunk;
    Box frame = whole(array.info.shape);
    if (array.is_one_frame ? end() > 0 : (array.frame_axis() > 0 || side[0] > 1)) {
        return;
    }
    if (!array.is_one_frame) {
        frame.origin[0] = end();
        frame.shape[0] = 1;
    }
    const auto is_logged = [&](const Box& part) { return index_->find(part.origin, 0).frames > 0; };
    const Source source = logged_source(index_, frame.end(0));
    const int64_t bytes = array.info.type.bytes;
    ElementKernels kernels;
    const auto reader = source.open(kernels);
    Buffer buffer;
    const Shape slab = as_slab(clamp_to(side, frame.shape), frame.shape, c_order(side.size()));
    for (const Box& planes : blocks_in(frame, slab)) {
        for (const Box& part : blocks_in(planes, side)) {
            if (!is_logged(part)) {
                return;
            }
        }
        const Bytes elements = buffer.reserve(element_count(planes.shape) * bytes);
        reader->read(planes, {elements.data(), packed_strides(planes.shape, bytes)});
        intake.keep("", elements);
    }
}

} // namespace dicer
