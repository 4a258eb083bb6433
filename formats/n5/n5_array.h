#pragma once

#include "core/dataset/description.h"
#include "core/store/store.h"

#include <memory>
#include <string>

namespace dicer::n5 {

inline constexpr const char* attributes_file = "attributes.json";

enum class Packing { raw, gzip, zlib, bzip2, xz, lz4, zstd, blosc };

// One dataset. N5 lists its fastest axis first; here everything is in C order.
struct N5Array {
    std::shared_ptr<const Store> store;
    std::string path;
    ArrayInfo info;
    Shape block;
    Packing packing = Packing::raw;
    std::string codec;

    int64_t block_bytes() const { return element_count(block) * info.type.bytes; }
};

// Null if the folder has none.
Json read_attributes(const Store& store, const std::string& path);
bool is_dataset(const Json& attributes);
// Whether `N5Array` says all that this attribute does.
bool is_structure(const std::string& name, const Json& attributes);
N5Array parse_dataset(const std::shared_ptr<const Store>& store, const std::string& path,
                      const Json& attributes);

} // namespace dicer::n5
