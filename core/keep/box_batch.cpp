#include "core/keep/box_batch.h"

#include "core/verify/packed.h"
#include "core/verify/window.h"

#include <algorithm>

namespace dicer {
namespace {

// A step, a part or a tile, with what its vectors allocate.
constexpr int64_t entry_bytes = 384;
constexpr int64_t least_entries = 2048;
// Enough to keep the threads busy.
constexpr int64_t least_bytes_per_thread = 8 * MiB;
constexpr int64_t most_spilled_bytes = 8 * GiB;
// Each open array holds its metadata.
constexpr size_t most_arrays = 64;

} // namespace

BoxBatch::BoxBatch(int64_t room, Resources resources)
    : element_room_(room - room / 8),
      most_entries_(static_cast<size_t>(std::max(least_entries, room / 8 / entry_bytes))),
      resources_(std::move(resources)) {}

void BoxBatch::add(FromArray piece, const std::shared_ptr<const TiledArray>& array) {
    const Box all = whole(array->plain.info.shape);
    const Shape& tile = array->tile;
    Box tiles = piece.box; // all of those that it meets
    for (size_t d = 0; d < tile.size(); ++d) {
        tiles.origin[d] -= piece.box.origin[d] % tile[d];
        tiles.shape[d] = round_up(piece.box.end(d), tile[d]) - tiles.origin[d];
    }
    if (const auto next = tiles_.lower_bound({piece.array, 0});
        next == tiles_.end() || next->first.first != piece.array) {
        ++array_count_;
    }
    const size_t first_part = parts_.size();
    for (int64_t n = 0, count = tile_count(tiles, tile); n < count; ++n) {
        const Box box = overlap(nth_tile(tiles, tile, n), all);
        const auto [met, is_new] =
            tiles_.try_emplace({piece.array, ravel(box.origin, all)}, Tile{array, box});
        decoded_bytes_ += is_new ? element_count(box.shape) * piece.element_bytes : 0;
        met->second.parts.push_back(parts_.size());
        parts_.push_back({overlap(box, piece.box), wanted_bytes_});
        wanted_bytes_ += element_count(parts_.back().box.shape) * piece.element_bytes;
    }
    steps_.push_back({std::move(piece), first_part, parts_.size()});
}

bool BoxBatch::is_full() const {
    if (steps_.size() + parts_.size() + tiles_.size() >= most_entries_ ||
        wanted_bytes_ >= most_spilled_bytes || array_count_ >= most_arrays) {
        return true;
    }
    if (wanted_bytes_ == 0) {
        return false;
    }
    const bool is_at_limit = wanted_bytes_ + most_piece_bytes > element_room_;
    if (wanted_bytes_ >= decoded_bytes_) {
        return is_at_limit || wanted_bytes_ >= least_bytes_per_thread * resources_.threads;
    }
    // Decoding a chunk twice costs less than a temporary file does.
    return is_at_limit && wanted_bytes_ <= element_room_ && 2 * wanted_bytes_ >= decoded_bytes_;
}

Box BoxBatch::needed_blocks(const Tile& tile) const {
    Box needed = tile.box;
    for (size_t d = 0; d < needed.shape.size(); ++d) {
        int64_t start = tile.box.end(d);
        int64_t end = 0;
        for (const size_t n : tile.parts) {
            start = std::min(start, parts_[n].box.origin[d]);
            end = std::max(end, parts_[n].box.end(d));
        }
        const int64_t block = tile.array->plain.block[d];
        needed.origin[d] = start - start % block;
        needed.shape[d] = round_up(end, block) - needed.origin[d];
    }
    return overlap(needed, tile.box);
}

Bytes BoxBatch::place_of(const Part& part, int64_t element_bytes, Buffer& scratch) const {
    const int64_t size = element_count(part.box.shape) * element_bytes;
    return spill_ ? scratch.reserve(size).first(size) : in_memory_.subspan(part.offset, size);
}

void BoxBatch::decode() {
    if (tiles_.empty()) {
        return;
    }
    if (wanted_bytes_ > element_room_) {
        spill_ = File::temporary(resources_.spill_folder);
    } else {
        in_memory_ = memory_.reserve(wanted_bytes_);
    }
    std::vector<const Tile*> tiles;
    int64_t bytes_per_thread = 0;
    for (const auto& [key, tile] : tiles_) {
        tiles.push_back(&tile);
        bytes_per_thread = std::max(
            bytes_per_thread, reading_bytes(tile.array->plain, tile.box.shape) + most_piece_bytes);
    }
    struct Worker {
        const TiledArray* array = nullptr;
        PlainRead read;
        Buffer decoded;
        Buffer scratch;
    };
    share_out(std::ssize(tiles), threads_within(resources_, bytes_per_thread), [&] {
        return [&, own = std::make_shared<Worker>()](int64_t number) {
            const Tile& tile = *tiles[number];
            if (own->array != tile.array.get()) {
                own->read = nullptr;
                own->read = tile.array->plain.open();
                own->array = tile.array.get();
            }
            const int64_t element_bytes = tile.array->plain.info.type.bytes;
            const Box box = needed_blocks(tile);
            const int64_t size = element_count(box.shape) * element_bytes;
            const Bytes decoded = own->decoded.reserve(size).first(size);
            own->read(box, decoded);
            for (const size_t n : tile.parts) {
                const Bytes place = place_of(parts_[n], element_bytes, own->scratch);
                copy_overlap(box, decoded, parts_[n].box, place, element_bytes);
                if (spill_) {
                    spill_->write_at(parts_[n].offset, place);
                }
            }
        };
    });
}

Bytes BoxBatch::elements(const Step& step) {
    const auto& piece = std::get<FromArray>(step.item);
    const int64_t size = element_count(piece.box.shape) * piece.element_bytes;
    const Bytes whole_piece = piece_.reserve(most_piece_bytes).first(size);
    for (size_t n = step.first_part; n < step.end_part; ++n) {
        const Bytes part = place_of(parts_[n], piece.element_bytes, part_);
        if (spill_) {
            spill_->read_at(parts_[n].offset, part);
        }
        if (std::ssize(part) == size) {
            return part;
        }
        copy_overlap(parts_[n].box, part, piece.box, whole_piece, piece.element_bytes);
    }
    return whole_piece;
}

void BoxBatch::clear() {
    steps_.clear();
    parts_.clear();
    tiles_.clear();
    wanted_bytes_ = decoded_bytes_ = 0;
    array_count_ = 0;
    spill_.reset();
}

} // namespace dicer
