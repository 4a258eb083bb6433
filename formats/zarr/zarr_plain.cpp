#include "formats/zarr/zarr_plain.h"

#include "core/verify/packed.h"
#include "formats/zarr/chunk_file.h"
#include "formats/zarr/zarr_remote.h"

#include <algorithm>

namespace dicer::zarr {
namespace {

class ChunkDecoder {
public:
    ChunkDecoder(const ZarrArray& array, bool checks_padding)
        : array_(array), file_(array), checks_padding_(checks_padding) {}

    ConstBytes decode(const Shape& index) {
        const Box box{scaled(index, array_.chunk), array_.chunk};
        const std::string key = key_holding(array_, box.origin);
        int64_t entry = 0;
        for (const size_t d : array_.sharding ? array_.sharding->index_order : AxisOrder{}) {
            const int64_t side = array_.sharding->shape[d];
            entry = entry * (side / array_.chunk[d]) + box.origin[d] % side / array_.chunk[d];
        }
        file_.open(key);
        Bytes chunk = file_.chunk(entry);
        if (chunk.empty()) {
            return {};
        }
        const ElementType& type = array_.info.type;
        reverse_words(chunk, array_.big_endian ? word_bytes(type) : 1);
        if (!std::ranges::is_sorted(array_.chunk_order)) {
            const Bytes upright = spare_.reserve(std::ssize(chunk));
            copy_strided(chunk.data(), packed_strides(array_.chunk, type.bytes, array_.chunk_order),
                         array_.chunk, upright, type.bytes);
            chunk = upright;
        }
        if (checks_padding_ && !padding_holds(box, chunk, whole(array_.info.shape), array_.fill)) {
            damaged("{}: the padding of the chunk at [{}] is not the fill value",
                    array_.store->name(key), to_text(box.origin));
        }
        return chunk;
    }

private:
    ZarrArray array_;
    ChunkFile file_;
    bool checks_padding_;
    Buffer spare_;
};

PlainArray plain_array(const ZarrArray& array, bool checks_padding) {
    return {
        .info = array.info,
        .block = decoded_block(array),
        .decodes = true,
        .reader_bytes = chunk_file_bytes(array) + array.chunk_bytes(),
        .open =
            [=] {
                const auto decoder = std::make_shared<ChunkDecoder>(array, checks_padding);
                return plain_blocks(array.chunk, array.fill, [decoder](const Shape& index) {
                    return decoder->decode(index);
                });
            },
        .file_of =
            [array](const Shape& point) { return array.store->name(key_holding(array, point)); },
        .scout = zarr_scout(array)};
}

bool has_chunk_outside(const ZarrArray& array, const Box& shard) {
    ChunkFile file(array);
    try {
        file.open(key_holding(array, shard.origin));
    } catch (const Damage&) {
        return false; // reading its chunks reports that
    }
    for (int64_t n = 0, count = tile_count(shard, array.chunk); n < count; ++n) {
        const Shape corner = nth_tile(shard, array.chunk, n).origin;
        if (file.has(n) && !std::ranges::equal(corner, array.info.shape, std::less{})) {
            return true;
        }
    }
    return false;
}

void note_unchecked(const ZarrArray& array, std::vector<std::string>& unchecked) {
    if (!array.is_dicers) {
        unchecked.emplace_back(
            "padding, and whether absent chunks were lost: dicer did not write this");
    }
    if (array.is_copied) {
        unchecked.emplace_back("padding: the chunks were copied as they were");
    }
    if (std::ranges::none_of(array.filters, &Filter::is_checksum)) {
        unchecked.emplace_back(array.is_copied ? "chunk checksums: none were added to their codec's"
                                               : "chunk checksums: there are none");
    }
}

} // namespace

std::string key_holding(const ZarrArray& array, const Shape& point) {
    std::string key = array.key_prefix;
    for (size_t d = 0; d < point.size() && !(array.is_scalar && !key.empty()); ++d) {
        key +=
            (key.empty() ? "" : array.separator) + std::to_string(point[d] / array.file_shape()[d]);
    }
    return join_keys(array.path, key);
}

PlainArray zarr_plain(const ZarrArray& array) { return plain_array(array, false); }

std::vector<std::string> audit_files(const ZarrArray& array) {
    constexpr size_t most_faults = 10;
    std::vector<std::string> faults;
    const Box all = whole(array.info.shape);
    int64_t present = 0;
    const KeyList keys = array.is_dicers ? file_keys(array) : KeyList();
    visit_keys(*array.store, keys, [&](int64_t n, const std::string& key) {
        const Box part = nth_tile(all, array.file_shape(), n);
        const bool exists = array.store->open(key).has_value();
        present += exists ? 1 : 0;
        if (array.sharding && !exists) {
            faults.push_back(fmt::format("the shard {} is missing", array.store->name(key)));
        } else if (array.sharding && part.shape != array.file_shape() &&
                   has_chunk_outside(array, {part.origin, array.file_shape()})) {
            faults.push_back(
                fmt::format("{} holds chunks outside the array's shape", array.store->name(key)));
        }
        return faults.size() < most_faults;
    });
    if (array.stored_chunks && present != *array.stored_chunks) {
        faults.push_back(fmt::format("{} has {} chunk files, and {} were written: some are missing "
                                     "or were added",
                                     array.store->name(array.path), present, *array.stored_chunks));
    }
    return faults;
}

bool lacks_files(const ZarrArray& array) {
    bool has_all = true;
    visit_keys(*array.store, file_keys(array), [&](int64_t, const std::string& key) {
        return has_all = array.store->open(key).has_value();
    });
    return !has_all;
}

StoredOutput zarr_stored(const ZarrImage& image) {
    StoredOutput stored{.rule = image.rule,
                        .digest = image.levels[0].digest,
                        .stream_parts = image.levels[0].stream_parts};
    for (const ZarrArray& level : image.levels) {
        stored.levels.push_back(plain_array(level, level.is_dicers && !level.is_copied));
    }
    note_unchecked(image.levels[0], stored.unchecked);
    stored.audit = [image] {
        std::vector<std::string> faults = image.metadata_faults;
        if (image.levels[0].is_unfinished) {
            faults.emplace_back(
                "it is unfinished: the --live run that writes it has not ended, or was killed");
        }
        for (const ZarrArray& level : image.levels) {
            for (const std::string& word : level.odd_words) {
                faults.push_back(fmt::format("{}: its metadata has '{}', which dicer did not write",
                                             level.store->name(level.path), word));
            }
            std::ranges::copy(audit_files(level), std::back_inserter(faults));
        }
        return faults;
    };
    return stored;
}

} // namespace dicer::zarr
