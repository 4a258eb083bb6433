#include "formats/zarr/zarr_remote.h"

#include "core/store/store_view.h"
#include "core/system/scouts.h"
#include "core/verify/packed.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_plain.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

// Up to this size, all of a shard comes as soon as its index would.
constexpr int64_t small_shard_bytes = 64 * KiB;

class ChunkScout {
public:
    explicit ChunkScout(const ZarrArray& array)
        : array_(array), file_(array), per_file_(grid_shape(array.file_shape(), array.chunk)),
          file_bytes_(element_count(per_file_) * (stored_bound(array.chunk_bytes()) + 16)),
          is_read_whole_(!array.sharding || is_packed_whole(array) ||
                         element_count(per_file_) * array.chunk_bytes() <= small_shard_bytes) {}

    void announce(const Box& box, Wishes& wishes) {
        visit_cells(box, array_.file_shape(), [&](const Shape&, const Box& part) {
            const std::string key = key_holding(array_, part.origin);
            if (is_read_whole_ && !wishes.is_for_indexes()) {
                open_ahead(key, {.size = file_bytes_}, wishes);
            } else if (!is_read_whole_ && wishes.is_for_indexes()) {
                open_ahead(key, {index_bytes(array_), !array_.sharding->index_at_start}, wishes);
            } else if (!is_read_whole_) {
                announce_chunks(key, part, wishes);
            }
        });
    }

private:
    void open_ahead(const std::string& key, FirstBytes first, Wishes& wishes) const {
        wishes.object(first.size, [&](int64_t bytes) {
            return array_.store->open_ahead(key, {bytes, first.at_end});
        });
    }

    void announce_chunks(const std::string& key, const Box& box, Wishes& wishes) {
        file_.open(key);
        visit_cells(box, array_.chunk, [&](const Shape& index, const Box&) {
            int64_t entry = 0;
            for (const size_t d : array_.sharding->index_order) {
                entry = entry * per_file_[d] + index[d] % per_file_[d];
            }
            if (file_.has(entry)) {
                const int64_t size = file_.stored(entry).size; // which checks the extent
                wishes.range(file_.far(), static_cast<int64_t>(file_.extent(entry).first), size);
            }
        });
    }

    ZarrArray array_;
    ChunkFile file_;
    Shape per_file_;
    int64_t file_bytes_; // at most
    bool is_read_whole_;
};

} // namespace

KeyList file_keys(const ZarrArray& array) {
    const Box all = whole(array.info.shape);
    return {tile_count(all, array.file_shape()), [array, all](int64_t number) {
                return key_holding(array, nth_tile(all, array.file_shape(), number).origin);
            }};
}

MakeScout zarr_scout(const ZarrArray& array) {
    if (!array.store->is_remote()) {
        return nullptr;
    }
    return [array] {
        return [scout = std::make_shared<ChunkScout>(array)](const Box& box, Wishes& wishes) {
            scout->announce(box, wishes);
        };
    };
}

void find_separator(ZarrArray& array) {
    const auto nested = [start = array.path.size()](std::string key) {
        std::replace(key.begin() + static_cast<ptrdiff_t>(start), key.end(), '.', '/');
        return key;
    };
    const auto exists = [&](const std::string& key) {
        const auto held = array.store->open_ahead(key, {.size = 1});
        return array.store->probe(key).has_value();
    };
    const std::string first = key_holding(array, Shape(array.info.rank(), 0));
    if (exists(first)) {
        return;
    }
    if (exists(nested(first))) {
        array.separator = "/";
        return;
    }
    // The first chunk is all fill, so each of the others is sought under both names.
    array.store =
        store_view(array.store,
                   [nested, start = array.path.size()](const Store& inner, const std::string& key) {
                       if (key.find_first_not_of("0123456789./", start) != std::string::npos) {
                           return inner.open(key);
                       }
                       const auto flat = inner.probe(key);
                       return flat ? flat : inner.open(nested(key));
                   });
}

} // namespace dicer::zarr
