// The trees of metadata in an ND2 file, as JSON: binary in version 3, and XML in version 2.
#pragma once

#include "core/dataset/metadata_tree.h"

#include <string_view>
#include <vector>

namespace dicer::nd2 {

inline constexpr int64_t max_record_bytes = 16 * MiB;

// Either kind. A list becomes an array, and bytes become {"hex": ...}.
Json decode_record(std::string_view bytes);
Json bytes_json(std::string_view bytes);

// Without the lists of one item, and the level named for its class, that may lie around it.
const Json& unwrapped(const Json& record);

// Whether each of `count` items is switched on. All are, if there is no such list.
std::vector<bool> ticks_of(const Json& list, size_t count);

} // namespace dicer::nd2
