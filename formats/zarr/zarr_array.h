#pragma once

#include "core/array/array_info.h"
#include "core/array/pyramid.h"
#include "core/array/union_type.h"
#include "core/array/value.h"
#include "core/codec/decode.h"
#include "core/dataset/margins.h"
#include "core/store/store.h"
#include "core/verify/verify.h"

namespace dicer::zarr {

struct Sharding {
    Shape shape;
    AxisOrder index_order; // how the chunks' axes are nested in the index
    bool index_at_start = false;
    bool index_big_endian = false;
    std::vector<Filter> index_filters;
    std::vector<Filter> filters; // of the shard as a whole
};

// What one array's metadata says.
struct ZarrArray {
    std::shared_ptr<const Store> store;
    std::string path;
    ArrayInfo info;
    Value fill;
    Shape chunk;
    AxisOrder chunk_order;
    bool big_endian = false;
    std::vector<Filter> filters;
    std::vector<Json> filter_settings; // of each of those, as the metadata has them
    std::string codec = "none";
    std::optional<Sharding> sharding;
    std::string key_prefix; // "c", or empty
    std::string separator = "/";
    bool is_scalar = false; // rank 0, presented as one element

    bool is_dicers = false;
    bool is_copied = false;             // its chunks are another writer's, and so is their padding
    Json scaling;                       // among its attributes
    bool is_unfinished = false;         // it is, or was, being written with --live
    std::vector<std::string> odd_words; // in its own settings, that dicer does not write
    std::optional<int64_t> stored_chunks;
    std::optional<StreamDigest> digest;
    std::vector<RecordedMargin> margins;
    std::vector<StreamPart> stream_parts;

    int64_t chunk_bytes() const { return element_count(chunk) * info.type.bytes; }
    // The box that one file holds.
    const Shape& file_shape() const { return sharding ? sharding->shape : chunk; }
};

// One array, the levels of an OME-Zarr image, or a union.
struct ZarrImage {
    Description description;
    std::vector<ZarrArray> levels;
    size_t level = 0;
    std::optional<Pyramid> rule;
    std::vector<std::string> metadata_faults;
    std::vector<std::string> union_members; // of a union, whose tags are the only level
};

ZarrArray read_zarr_array(const std::shared_ptr<const Store>& store, const std::string& path);

} // namespace dicer::zarr
