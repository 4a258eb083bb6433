#include "formats/zarr/zarr_rest.h"

#include "core/codec/encode.h"
#include "formats/zarr/written_metadata.h"
#include "formats/zarr/zarr_json.h"
#include "formats/zarr/zarr_plain.h"

#include <algorithm>
#include <optional>

namespace dicer::zarr {
namespace {

constexpr int64_t index_chunk_bytes = 512 * KiB;
constexpr int64_t bytes_chunk_bytes = 2 * MiB;
// A file takes a block of the disk anyway, and a compressor is slow to start.
constexpr size_t most_uncompressed_bytes = KiB;

// An array of bytes whose length is known only at its end.
class GrowingArray {
public:
    GrowingArray(const Store& store, const char* name, int version, int64_t chunk_bytes)
        : store_(store), name_(name), path_(join_keys(rest_folder, name)),
          version_(version), codec_{.compression = Compression::zstd,
                                    .level = 1,
                                    .checksum = version == 3 ? Checksum::crc32c : Checksum::none},
          chunk_(buffer_.reserve(chunk_bytes)) {}

    void append(ConstBytes bytes) {
        while (!bytes.empty()) {
            const size_t count = std::min(bytes.size(), chunk_.size() - used_);
            std::ranges::copy(bytes.first(count), chunk_.subspan(used_).begin());
            bytes = bytes.subspan(count);
            length_ += static_cast<int64_t>(count);
            if (used_ += count; used_ == chunk_.size()) {
                store_chunk();
            }
        }
    }

    // Returns the size of its chunks.
    int64_t finish() {
        if (stored_chunks_ == 0) {
            chunk_ = chunk_.first(std::max<size_t>(1, used_));
            if (used_ <= most_uncompressed_bytes) {
                codec_ = {.checksum = codec_.checksum};
            }
        }
        if (used_ > 0) {
            std::ranges::fill(chunk_.subspan(used_), std::byte{0});
            store_chunk();
        }
        // An earlier try may have had more to store.
        for (int64_t n = stored_chunks_; store_.open(key_of(n)); ++n) {
            store_.remove(key_of(n));
        }
        ArrayInfo info = make_array_info({length_}, {});
        info.axes[0].name = name_;
        Json node = array_json(version_, info, {.chunk = {std::ssize(chunk_)}}, codec_,
                               zero_value(info.type));
        node["attributes"]["dicer"]["stored_chunks"] = stored_chunks_;
        write_node(store_, path_, std::move(node));
        return stored_bytes_;
    }

private:
    std::string key_of(int64_t number) const {
        return fmt::format("{}/{}{}", path_, version_ == 3 ? "c/" : "", number);
    }

    void store_chunk() {
        if (!encoder_) {
            encoder_.emplace(codec_, 1);
        }
        const Bytes encoded = encoded_.reserve(encoded_bound(std::ssize(chunk_)));
        const ConstBytes stored = encoded.first(encoder_->encode(chunk_, {1}, encoded));
        store_.put(key_of(stored_chunks_++), stored);
        stored_bytes_ += std::ssize(stored);
        used_ = 0;
    }

    const Store& store_;
    std::string name_;
    std::string path_;
    int version_;
    Codec codec_;
    std::optional<Encoder> encoder_;
    Buffer buffer_;
    Buffer encoded_;
    Bytes chunk_;
    size_t used_ = 0;
    int64_t length_ = 0;
    int64_t stored_chunks_ = 0;
    int64_t stored_bytes_ = 0;
};

class RestGroup : public RestWriter {
public:
    RestGroup(std::shared_ptr<const Store> store, int version)
        : store_(std::move(store)), version_(version),
          index_(*store_, "index", version, index_chunk_bytes),
          bytes_(*store_, "bytes", version, bytes_chunk_bytes) {}

    void add_to_index(ConstBytes text) override { index_.append(text); }
    void add_bytes(ConstBytes bytes) override { bytes_.append(bytes); }

    int64_t finish(const Json& record) override {
        const int64_t stored_bytes = index_.finish() + bytes_.finish();
        write_node(*store_, rest_folder, group_json(version_, {{"dicer_rest", record}}));
        return stored_bytes;
    }

private:
    std::shared_ptr<const Store> store_;
    int version_;
    GrowingArray index_;
    GrowingArray bytes_;
};

PlainArray byte_array(const std::shared_ptr<const Store>& store, const char* name) {
    const std::string path = join_keys(rest_folder, name);
    const Json node = read_node(*store, path);
    if (!is_array(node)) {
        damaged("{} is missing", store->name(path));
    }
    const ZarrArray array = parse_zarr_array(store, path, node);
    if (array.info.rank() != 1 || array.info.type != ElementType{}) {
        damaged("{} is no row of bytes", store->name(path));
    }
    if (const auto faults = audit_files(array); !faults.empty()) {
        damaged("{}", faults[0]);
    }
    return zarr_plain(array);
}

} // namespace

void mark_as_having_rest(Json& root) { root["attributes"]["dicer"]["rest"] = rest_folder; }

std::unique_ptr<RestWriter> rest_writer(std::shared_ptr<const Store> store, int version) {
    return std::make_unique<RestGroup>(std::move(store), version);
}

void offer_rest(Container& container, const ZarrTree& tree) {
    if (member(member(member(tree.root, "attributes"), "dicer"), "rest").is_null()) {
        return;
    }
    container.not_covered.emplace_back("the rest of its own source, which --keep stored");
    // The rest needs these very arrays, so a later --keep must store their compressed bytes too.
    container.open = [open = std::move(container.open)](const std::string& id, size_t level) {
        std::optional<Dataset> dataset = open(id, level);
        if (dataset) {
            dataset->storage = without_compressed(std::move(dataset->storage));
        }
        return dataset;
    };
    container.rest = [store = tree.store] {
        const Json group = read_node(*store, rest_folder);
        const Json& record = member(member(group, "attributes"), "dicer_rest");
        if (record.is_null()) {
            damaged("{}, which holds the rest of the source, is missing", store->name(rest_folder));
        }
        return StoredRest{record, byte_array(store, "index"), byte_array(store, "bytes")};
    };
}

} // namespace dicer::zarr
