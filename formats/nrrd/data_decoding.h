#pragma once

#include "core/array/element_type.h"
#include "core/system/file.h"

#include <functional>
#include <string_view>

namespace dicer::nrrd {

enum class Encoding { raw, text, hex, gzip, bzip2 };

Encoding parse_encoding(std::string_view name);

// Passes on all that an encoded stream holds, a part at a time. Numbers in text become
// little-endian elements of `type`. Returns how many of the stream's bytes it has used.
int64_t decode_stream(const File& stream, Encoding encoding, const ElementType& type,
                      const std::function<void(ConstBytes)>& take);

} // namespace dicer::nrrd
