#pragma once

#include "core/array/shape.h"
#include "core/kernels/union_body.h"

namespace dicer {

// The vector form of `unpack_field`, for a field of every record where a payload has at most eight
// bytes. Returns how many leading records it did: 0 for any other case.
int64_t split_records(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out);

} // namespace dicer
